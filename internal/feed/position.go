package feed

// AppendOrder appends bytes that sort positions as their sources count them. Each run of letters
// and digits is a number, in any base up to 36, and anything else separates two numbers. So 9 sorts
// before 10, and 0/FF before 1/0, whereas 00a:1 is equal to A-1. Stored digests cover the result.
func AppendOrder[Text string | []byte](dst []byte, position Text) []byte {
	isDigit := func(b byte) bool { return b-'0' < 10 || (b|0x20)-'a' < 26 }
	for start := 0; start < len(position); start++ {
		end := start
		for end < len(position) && isDigit(position[end]) {
			end++
		}
		for start < end && position[start] == '0' {
			start++
		}
		dst = append(dst, byte(min(end-start, 254)+1))
		for ; start < end; start++ {
			dst = append(dst, position[start]|0x20)
		}
	}
	return dst
}
