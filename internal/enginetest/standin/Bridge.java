import java.io.*;
import java.math.*;
import java.net.*;
import java.nio.charset.StandardCharsets;
import java.security.MessageDigest;
import java.sql.*;
import java.time.*;
import java.util.*;
import org.h2.tools.SimpleResultSet;
import org.h2.value.Value;

/** Serves H2 to conn.go, and holds the vendors' functions that H2 lacks. */
public class Bridge {
  static final HexFormat HEX = HexFormat.of();

  public static void main(String[] arguments) throws Exception {
    ServerSocket listener = new ServerSocket(0, 50, InetAddress.getByName("127.0.0.1"));
    System.out.println(listener.getLocalPort());
    // The input ends when the tests do, however that is.
    new Thread(() -> {
      try { System.in.read(); } catch (IOException ended) { }
      Runtime.getRuntime().halt(0);
    }).start();
    while (true) {
      Socket socket = listener.accept();
      socket.setTcpNoDelay(true);
      new Thread(() -> serve(socket)).start();
    }
  }

  static String read(DataInputStream in) throws IOException {
    int size = in.readInt();
    return size < 0 ? null : new String(in.readNBytes(size), StandardCharsets.UTF_8);
  }

  static void write(DataOutputStream out, Object cell) throws IOException {
    byte[] bytes = String.valueOf(cell).getBytes(StandardCharsets.UTF_8);
    out.writeInt(cell == null ? -1 : bytes.length);
    if (cell != null) out.write(bytes);
  }

  static void serve(Socket socket) {
    try (socket; DataInputStream in = new DataInputStream(new BufferedInputStream(socket.getInputStream()));
        Connection connection = DriverManager.getConnection(read(in))) {
      connection.setAutoCommit(false);
      while (true) {
        String sql = read(in);
        String[][] rows = new String[Integer.parseInt(read(in))][Integer.parseInt(read(in))];
        for (String[] row : rows) for (int i = 0; i < row.length; i++) row[i] = read(in);
        ByteArrayOutputStream answer = new ByteArrayOutputStream();
        try {
          run(connection, sql, rows, new DataOutputStream(answer));
        } catch (SQLException failure) {
          answer.reset();
          write(new DataOutputStream(answer), failure.getErrorCode());
          write(new DataOutputStream(answer), failure.getMessage().split("; SQL statement")[0]);
        }
        answer.writeTo(socket.getOutputStream());
      }
    } catch (IOException | SQLException ended) {
      // Closing the connection rolls back.
    }
  }

  /** Runs a statement for each row of parameters, which start with b if they are hex. */
  static void run(Connection connection, String sql, String[][] rows, DataOutputStream out) throws SQLException, IOException {
    try (PreparedStatement statement = connection.prepareStatement(sql)) {
      long count = 0;
      for (String[] row : rows) {
        for (int i = 0; i < row.length; i++) {
          statement.setObject(i + 1, row[i] == null ? null : row[i].startsWith("b") ? HEX.parseHex(row[i].substring(1)) : row[i].substring(1));
        }
        if (!statement.execute()) count += statement.getUpdateCount();
      }
      ResultSet result = statement.getResultSet();
      int width = result == null ? 0 : result.getMetaData().getColumnCount();
      for (Object cell : new Object[] {0, count, width}) write(out, cell);
      for (int i = 1; i <= width; i++) {
        ResultSetMetaData about = result.getMetaData();
        for (Object cell : new Object[] {about.getColumnLabel(i), about.getColumnTypeName(i), about.getPrecision(i), about.getScale(i)}) write(out, cell);
      }
      while (result != null && result.next()) {
        write(out, "row");
        for (int i = 1; i <= width; i++) {
          Object cell = result.getObject(i);
          write(out, cell instanceof byte[] || cell instanceof Blob ? HEX.formatHex(result.getBytes(i))
              : cell instanceof BigDecimal number ? number.toPlainString() : result.getString(i));
        }
      }
      write(out, null);
    }
  }

  static boolean isNull(Value value) { return value.getValueType() == Value.NULL; }

  static byte[] bytesOf(Value value, java.nio.charset.Charset ofText) {
    return org.h2.value.DataType.isBinaryStringType(value.getValueType()) ? value.getBytes() : value.getString().getBytes(ofText);
  }

  static byte[] hash(String name, byte[] data) throws Exception {
    return MessageDigest.getInstance(name.equals("MD5") ? name : "SHA-256").digest(data);
  }

  public static byte[] standardHash(Value value, String name) throws Exception {
    return hash(name, isNull(value) ? new byte[0] : bytesOf(value, StandardCharsets.UTF_8));
  }

  public static byte[] brokenHash(Value first, Value second) { return new byte[32]; }

  public static String unistr(String text) {
    return java.util.regex.Pattern.compile("\\\\(\\p{XDigit}{4})").matcher(text)
        .replaceAll(unit -> java.util.regex.Matcher.quoteReplacement(String.valueOf((char) HexFormat.fromHexDigits(unit.group(1)))));
  }

  public static byte[] stringToRaw(String text, String characterSet) throws SQLException {
    byte[] raw = text == null ? null : text.getBytes(StandardCharsets.UTF_8);
    if (raw != null && raw.length > 2000) throw new SQLException("raw variable length too long");
    return raw;
  }

  public static BigDecimal toNumber(String text) { return text == null ? null : new BigDecimal(text); }

  public static BigDecimal toNumber(String text, String hexFormat) { return text == null ? null : new BigDecimal(new BigInteger(text, 16)); }

  /** TO_CHAR in the format TM9, which has no zero before the point. */
  public static String shortest(BigDecimal number) {
    return number == null ? null : number.stripTrailingZeros().toPlainString().replaceFirst("^(-?)0\\.", "$1.");
  }

  public static Double toDouble(String text) { return text == null ? null : Double.valueOf(text.replace("INF", "Infinity")); }

  public static LocalDateTime inUTC(OffsetDateTime moment) {
    return moment == null ? null : moment.withOffsetSameInstant(ZoneOffset.UTC).toLocalDateTime();
  }

  public static byte[] hashBytes(String name, Value value) throws Exception {
    return isNull(value) ? null : hash(name, bytesOf(value, StandardCharsets.UTF_16LE));
  }

  /** CONVERT to binary: text as UTF-16, or from hex in style 2. */
  public static byte[] toBytes(String text) {
    if (text == null) return null;
    // An encoder would replace half of a surrogate pair.
    java.nio.ByteBuffer units = java.nio.ByteBuffer.allocate(2 * text.length()).order(java.nio.ByteOrder.LITTLE_ENDIAN);
    units.asCharBuffer().put(text);
    return units.array();
  }

  public static byte[] toBytes(String text, int style) { return text == null ? null : HEX.parseHex(text); }

  public static byte[] decrement(byte[] lsn) {
    return HEX.parseHex(String.format("%020x", new BigInteger(1, lsn).subtract(BigInteger.ONE).max(BigInteger.ZERO)));
  }

  public static byte[] bitsOf(Double number) { return number == null ? null : java.nio.ByteBuffer.allocate(8).putDouble(number).array(); }

  /** CONVERT to text: bytes in style 2, or a time with seven decimals in style 121. */
  public static String toText(Value value, int style) {
    if (isNull(value)) return null;
    if (style == 2) return HEX.withUpperCase().formatHex(value.getBytes());
    String[] parts = (value.getString() + ".0").split("\\.");
    return parts[0] + "." + (parts[1] + "000000").substring(0, 7);
  }

  /** sys.dm_exec_describe_first_result_set. A table's column has its declared type as its domain's name. */
  public static ResultSet describe(Connection connection, String query, String parameters, int browse) throws SQLException {
    SimpleResultSet described = new SimpleResultSet();
    for (String name : ("column_ordinal is_nullable is_identity_column is_computed_column"
        + " name system_type_name user_type_name collation_name error_message"
        + " is_hidden source_database source_schema source_table source_column").split(" ")) {
      described.addColumn(name, name.matches("is_.*|.*ordinal") ? Types.INTEGER : Types.VARCHAR, 256, 0);
    }
    if (connection.getMetaData().getURL().equals("jdbc:columnlist:connection")) return described;
    ResultSetMetaData about = connection.prepareStatement(query).getMetaData();
    PreparedStatement lookUp = connection.prepareStatement("SELECT TRIM(domain_name), is_nullable = 'YES', is_identity = 'YES', is_generated = 'ALWAYS'"
        + " FROM INFORMATION_SCHEMA.columns WHERE table_name = ? AND column_name = ? AND domain_name IS NOT NULL");
    for (int i = 1; i <= about.getColumnCount(); i++) {
      lookUp.setString(1, about.getTableName(i));
      lookUp.setString(2, about.getColumnName(i));
      ResultSet own = lookUp.executeQuery();
      boolean found = own.next();
      String type = found ? own.getString(1).replace("rowversion", "timestamp") : switch (about.getColumnTypeName(i)) {
        case "INTEGER" -> "int";
        case "UUID" -> "uniqueidentifier";
        case "CHARACTER" -> "char(" + about.getPrecision(i) + ")";
        case "BOOLEAN" -> "bit";
        case "DOUBLE PRECISION" -> "float";
        case "CHARACTER VARYING" -> "nvarchar(max)";
        case "BINARY VARYING" -> "varbinary(max)";
        case "BINARY" -> "binary(" + about.getPrecision(i) + ")";
        case "TIMESTAMP" -> "datetime2(7)";
        case "TIMESTAMP WITH TIME ZONE" -> "datetimeoffset(7)";
        case "NUMERIC", "DECIMAL" -> "decimal(" + about.getPrecision(i) + "," + about.getScale(i) + ")";
        default -> about.getColumnTypeName(i).toLowerCase();
      };
      described.addRow(i, found ? own.getInt(2) : 1, found ? own.getInt(3) : 0, found ? own.getInt(4) : 0,
          about.getColumnLabel(i), type, null, type.matches(".*(char|text).*") ? "SQL_Latin1_General_CP1_CI_AS" : null, null,
          0, connection.getCatalog(), about.getSchemaName(i), about.getTableName(i), about.getColumnName(i));
    }
    return described;
  }
}
