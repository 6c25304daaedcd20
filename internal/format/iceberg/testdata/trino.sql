-- TestLakeTrino runs these, and with UPDATE_SCRIPTS=1 keeps the tables in trino.zip.
CREATE TABLE deletes (id bigint, name varchar, day date) WITH (partitioning = ARRAY['day']);
INSERT INTO deletes VALUES (1, 'a', DATE '2026-01-01'), (2, 'b', DATE '2026-01-01'), (3, 'c', DATE '2026-01-01'), (4, 'd', DATE '2026-01-01'), (5, 'e', DATE '2026-01-02'), (6, 'f', DATE '2026-01-02'), (7, 'g', NULL);
DELETE FROM deletes WHERE id IN (2, 5);
UPDATE deletes SET name = 'C' WHERE id = 3;
ALTER TABLE deletes RENAME COLUMN name TO title;
INSERT INTO deletes VALUES (2, 'again', DATE '2026-01-01');

CREATE TABLE types (id integer, u uuid, t time(6), ts timestamp(6), tz timestamp(6) with time zone, d decimal(38, 3), b varbinary, r real, nested row(a array(integer), m map(integer, varchar))) WITH (partitioning = ARRAY['u', 'd', 'r', 'day(tz)', 'bucket(id, 1)']);
INSERT INTO types VALUES (1, UUID 'f79c3e09-677c-4bbd-a479-3f349cb785e7', TIME '01:02:03.000004', TIMESTAMP '1969-12-31 23:59:59.999999', TIMESTAMP '2026-01-31 19:00:00 +01:00', -1.5, X'00ff', 0.1, ROW(ARRAY[1, NULL], MAP(ARRAY[7], ARRAY['x'])));

CREATE TABLE orc (id bigint) WITH (format = 'ORC');
INSERT INTO orc VALUES (1);

CREATE TABLE avro (id bigint) WITH (format = 'AVRO');
INSERT INTO avro VALUES (1);
