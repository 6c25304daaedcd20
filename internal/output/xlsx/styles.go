package xlsx

import (
	"fmt"
	"strings"
)

// look is a cell's colour, and form is how it shows its value.
type (
	look int
	form int
)

const (
	plain look = iota
	changed
	inserted
	deleted
	heading
	looks
)

// asNumber plus n shows n digits after the point.
const (
	asText form = iota
	asNull
	asCount
	asNumber
	forms = asNumber + mostDigits
)

// style returns the index of a cell's format among the styles, which start with the default.
func style(l look, f form) int { return 1 + int(l)*int(forms) + int(f) }

func stylesXML() string {
	const (
		firstOwnFormat, thousands      = 164, 3
		regular, greyItalic, boldWhite = 0, 1, 2
		face                           = `<name val="Calibri"/><family val="2"/></font>`
	)
	var xml strings.Builder
	fmt.Fprintf(&xml, xmlHeader+`<styleSheet xmlns="%s"><numFmts count="%d">`, mainNamespace, mostDigits)
	for scale := range mostDigits {
		fmt.Fprintf(&xml, `<numFmt numFmtId="%d" formatCode="%s"/>`, firstOwnFormat+scale, strings.TrimSuffix("0."+strings.Repeat("0", scale), "."))
	}
	xml.WriteString(`</numFmts><fonts count="3"><font><sz val="11"/>` + face +
		`<font><i/><sz val="11"/><color rgb="FF6E7781"/>` + face + `<font><b/><sz val="11"/><color rgb="FFFFFFFF"/>` + face + `</fonts>`)
	// Excel reserves the first two fills.
	fmt.Fprintf(&xml, `<fills count="%d"><fill><patternFill patternType="none"/></fill><fill><patternFill patternType="gray125"/></fill>`, looks+1)
	for _, color := range []string{changed: "FFEB9C", inserted: "D9F2DF", deleted: "FBDDDD", heading: "2F3B4C"}[changed:] {
		fmt.Fprintf(&xml, `<fill><patternFill patternType="solid"><fgColor rgb="FF%s"/></patternFill></fill>`, color)
	}
	const unstyled = `<xf numFmtId="0" fontId="0" fillId="0" borderId="0"`
	fmt.Fprintf(&xml, `</fills><borders count="1"><border><left/><right/><top/><bottom/><diagonal/></border></borders>`+
		`<cellStyleXfs count="1">`+unstyled+`/></cellStyleXfs><cellXfs count="%d">`+unstyled+` xfId="0"/>`, style(looks, 0))
	for l := range looks {
		for f := range forms {
			format := 0
			font := regular
			fill := 0
			quotePrefix := 0
			switch f {
			case asText: // The prefix keeps it text even when the cell is edited.
				quotePrefix = 1
			case asNull:
				font = greyItalic
			case asCount:
				format = thousands
			default:
				format = firstOwnFormat + int(f-asNumber)
			}
			if l != plain {
				fill = int(l) + 1
			}
			if l == heading {
				font = boldWhite
			}
			fmt.Fprintf(&xml, `<xf numFmtId="%d" fontId="%d" fillId="%d" borderId="0" xfId="0" quotePrefix="%d" applyNumberFormat="1" applyFont="1" applyFill="1"/>`,
				format, font, fill, quotePrefix)
		}
	}
	xml.WriteString(`</cellXfs><cellStyles count="1"><cellStyle name="Normal" xfId="0" builtinId="0"/></cellStyles></styleSheet>`)
	return xml.String()
}
