//go:build !purego

#include "textflag.h"

// Each byte's bit in the mark of its eight.
DATA tables<>+0(SB)/8, $0x8040201008040201
DATA tables<>+8(SB)/8, $0x8040201008040201

// All ones at the indexes LF and CR. A lookup past the table gives 0.
DATA tables<>+16(SB)/8, $0
DATA tables<>+24(SB)/8, $0x0000ff0000ff0000
GLOBL tables<>(SB), RODATA|NOPTR, $32

// EQUAL compares the step in V0 to V3 with a byte, into V4 to V7.
#define EQUAL(wanted) \
	VCMEQ wanted.B16, V0.B16, V4.B16; \
	VCMEQ wanted.B16, V1.B16, V5.B16; \
	VCMEQ wanted.B16, V2.B16, V6.B16; \
	VCMEQ wanted.B16, V3.B16, V7.B16

// FOLD packs the results in V4 to V7 into four bits of each byte of out. One
// more pairwise sum makes that a bit for each byte of the step.
#define FOLD(out) \
	VAND  V16.B16, V4.B16, V4.B16; \
	VAND  V16.B16, V5.B16, V5.B16; \
	VAND  V16.B16, V6.B16, V6.B16; \
	VAND  V16.B16, V7.B16, V7.B16; \
	VADDP V5.B16, V4.B16, V4.B16;  \
	VADDP V7.B16, V6.B16, V6.B16;  \
	VADDP V6.B16, V4.B16, out.B16

// func mark(window []byte, delimiter byte, steps *marks) (length int)
//
// R0 next bytes, R1 len(window), R2 next marks, R3 position of the step.
TEXT ·mark(SB), NOSPLIT, $0-48
	MOVD  window_base+0(FP), R0
	MOVD  window_len+8(FP), R1
	MOVD  steps+32(FP), R2
	MOVD  $tables<>(SB), R4
	VLD1  (R4), [V16.B16, V17.B16]
	MOVBU delimiter+24(FP), R4
	VDUP  R4, V18.B16
	VMOVI $0x22, V19.B16
	MOVD  ZR, R3
	CBZ   R1, done

step:
	VLD1.P 64(R0), [V0.B16, V1.B16, V2.B16, V3.B16]
	EQUAL(V18)
	FOLD(V20)
	EQUAL(V19)
	FOLD(V21)
	VADDP  V21.B16, V20.B16, V20.B16
	VST1.P [V20.B16], 16(R2)

	VTBL  V0.B16, [V17.B16], V4.B16
	VTBL  V1.B16, [V17.B16], V5.B16
	VTBL  V2.B16, [V17.B16], V6.B16
	VTBL  V3.B16, [V17.B16], V7.B16
	FOLD(V20)
	VADDP V20.B16, V20.B16, V20.B16
	VMOV  V20.D[0], R4
	CBNZ  R4, lineEnd
	ADD   $64, R3
	CMP   R1, R3
	BLT   step
	B     done

// A line end past the window does not count.
lineEnd:
	RBIT R4, R4
	CLZ  R4, R4
	ADD  R4, R3
	CMP  R1, R3
	CSEL LT, R3, R1, R1

done:
	MOVD R1, length+40(FP)
	RET

// SURVEY gathers the bits of the next 64 bytes in V20, and their quotes in V21.
#define SURVEY \
	VLD1.P 64(R0), [V0.B16, V1.B16, V2.B16, V3.B16]; \
	EQUAL(V19);                                      \
	UNITE(V0, V1, V2, V3, V20);                      \
	UNITE(V4, V5, V6, V7, V21)

#define UNITE(a, b, c, d, all) \
	VORR b.B16, a.B16, a.B16; \
	VORR d.B16, c.B16, c.B16; \
	VORR c.B16, a.B16, a.B16; \
	VORR a.B16, all.B16, all.B16

// ANYHIGH sets R2 to whether a byte of a vector has its high bit.
#define ANYHIGH(vector) \
	VMOV vector.D[0], R2;         \
	VMOV vector.D[1], R3;         \
	ORR  R3, R2;                  \
	TST  $0x8080808080808080, R2; \
	CSET NE, R2

// func classifyNEON(data []byte) (quotes, nonASCII bool)
TEXT ·classifyNEON(SB), NOSPLIT, $0-26
	MOVD  data_base+0(FP), R0
	MOVD  data_len+8(FP), R1
	VMOVI $0x22, V19.B16
	VMOVI $0, V20.B16
	VMOVI $0, V21.B16
	LSR   $7, R1
	CBZ   R1, done

step:
	SURVEY
	SURVEY
	SUB  $1, R1
	CBNZ R1, step

done:
	ANYHIGH(V21)
	MOVB R2, quotes+24(FP)
	ANYHIGH(V20)
	MOVB R2, nonASCII+25(FP)
	RET
