//go:build !purego

#include "textflag.h"

// JOIN packs the comparison results in Y2 and Y3 into one bit per byte.
#define JOIN(mask) \
	VPMOVMSKB Y2, mask; \
	VPMOVMSKB Y3, AX;   \
	SHLQ      $32, AX;  \
	ORQ       AX, mask

// LOAD_STEP reads the 64 bytes at CX into Y0 and Y1, and marks their delimiters in R8.
#define LOAD_STEP \
	VMOVDQU  (SI)(CX*1), Y0;   \
	VMOVDQU  32(SI)(CX*1), Y1; \
	VPCMPEQB Y0, Y4, Y2;       \
	VPCMPEQB Y1, Y4, Y3;       \
	JOIN(R8)

// EMIT stores the position of the lowest delimiter in R8 and clears it.
#define EMIT(offset) \
	TZCNTQ R8, AX;         \
	ADDL   CX, AX;         \
	MOVL   AX, offset(DI); \
	BLSRQ  R8, R8

// EMIT_WANTED stores the delimiters in R8, as far as they are wanted. It defines both labels, and ends at the second.
#define EMIT_WANTED(eight, end) \
eight:                        \
	EMIT(0);                  \
	EMIT(4);                  \
	LEAQ 8(DI), AX;           \
	CMPQ AX, unwanted-16(SP); \
	JAE  end;                 \
	EMIT(8);                  \
	EMIT(12);                 \
	EMIT(16);                 \
	EMIT(20);                 \
	EMIT(24);                 \
	EMIT(28);                 \
	LEAQ 32(DI), DI;          \
	JNZ  eight;               \
end:

// specials has each byte that ends plain text at the index of its low four bits: a quote, LF and CR. The
// other entries equal no byte that selects them.
DATA specials<>+0(SB)/8, $0xffffffffff22ffff
DATA specials<>+8(SB)/8, $0xffff0dffff0affff
GLOBL specials<>(SB), RODATA|NOPTR, $16

// SPECIAL sets the bytes of found where text has one of the specials in Y10.
#define SPECIAL(text, found) \
	VPSHUFB  text, Y10, found; \
	VPCMPEQB text, found, found

// func splitAVX2(data []byte, delimiter byte, ends []int32, wanted int) (count, size, saw int)
//
// SI data, CX position, DI next end. For the 64 bytes at CX: R8 delimiters,
// R9 line ends, R10 quotes. Carried from the step before: R11 all ones inside
// quotes, R12 whether a quote may open here, R13 whether one has just closed.
//
// A plain loop reads the record up to its first quote. It has the last position for a whole step in R13, and
// the last end with room for one in R14.
TEXT ·splitAVX2(SB), NOSPLIT, $16-88
	MOVQ           data_base+0(FP), SI
	MOVQ           data_len+8(FP), R13
	MOVQ           ends_base+32(FP), DI
	MOVQ           ends_len+40(FP), AX
	LEAQ           -264(DI)(AX*4), R14
	MOVQ           wanted+56(FP), AX
	LEAQ           (DI)(AX*4), AX
	MOVQ           AX, unwanted-16(SP)
	VPBROADCASTB   delimiter+24(FP), Y4
	VBROADCASTI128 specials<>(SB), Y10
	MOVQ           $0, saw+80(FP)
	XORL           CX, CX
	SUBQ           $64, R13

plainStep:
	CMPQ     CX, R13
	JG       general
	CMPQ     DI, R14
	JA       decline
	LOAD_STEP
	SPECIAL(Y0, Y2)
	SPECIAL(Y1, Y3)
	JOIN(R9)
	JNZ      special
	POPCNTQ  R8, BX
	CMPQ     DI, unwanted-16(SP)
	JB       plainEmit
	LEAQ     (DI)(BX*4), DI
	ADDQ     $64, CX
	JMP      plainStep

plainEmit:
	LEAQ (DI)(BX*4), BX
	EMIT_WANTED(plainEight, plainCounted)
	MOVQ BX, DI
	ADDQ $64, CX
	JMP  plainStep

special:
	TZCNTQ R9, AX
	ADDQ   CX, AX
	CMPB   (SI)(AX*1), $0x22
	JNE    emit

general:
	MOVQ         R14, lastEnd-8(SP)
	VPBROADCASTB specials<>+10(SB), Y5
	VPBROADCASTB specials<>+13(SB), Y6
	VPBROADCASTB specials<>+2(SB), Y7
	XORL         R11, R11
	XORL         R13, R13
	MOVL         $1, R12
	TESTQ        CX, CX
	JZ           step
	MOVBLZX      delimiter+24(FP), AX
	CMPB         -1(SI)(CX*1), AX
	SETEQ        R12

step:
	LEAQ 64(CX), DX
	CMPQ DX, data_cap+16(FP)
	JA   decline
	CMPQ DI, lastEnd-8(SP)
	JA   decline

	LOAD_STEP
	VPCMPEQB Y0, Y5, Y2
	VPCMPEQB Y1, Y5, Y3
	VPCMPEQB Y0, Y6, Y8
	VPCMPEQB Y1, Y6, Y9
	VPOR     Y8, Y2, Y2
	VPOR     Y9, Y3, Y3
	JOIN(R9)
	VPCMPEQB Y0, Y7, Y2
	VPCMPEQB Y1, Y7, Y3
	JOIN(R10)
	CMPQ     DX, data_len+8(FP)
	JA       lastStep

classify:
	MOVQ R10, AX
	ORQ  R11, AX
	ORQ  R13, AX
	JNZ  quoted
	MOVQ R8, R12
	SHRQ $63, R12

emit:
	BLSMSKQ R9, AX
	ANDQ    AX, R8
	POPCNTQ R8, BX
	LEAQ    (DI)(BX*4), BX
	CMPQ    DI, unwanted-16(SP)
	JAE     counted
	EMIT_WANTED(emitEight, counted)
	MOVQ  BX, DI
	TESTQ R9, R9
	JNZ   done
	ADDQ  $64, CX
	JMP   step

done:
	TZCNTQ R9, AX
	ADDQ   CX, AX
	MOVL   AX, (DI)
	MOVQ   AX, size+72(FP)
	SUBQ   ends_base+32(FP), DI
	SHRQ   $2, DI
	INCQ   DI
	MOVQ   DI, count+64(FP)
	VZEROUPPER
	RET

// Drop the bytes past len(data), and put a line end in their place.
lastStep:
	MOVQ  data_len+8(FP), DX
	SUBQ  CX, DX
	JS    decline
	BZHIQ DX, R8, R8
	BZHIQ DX, R9, R9
	BZHIQ DX, R10, R10
	BTSQ  DX, R9
	JMP   classify

// A carry-less product with all ones gives the running parity of the quotes:
// R11 is set from each opening quote to the byte before its closing one.
quoted:
	VMOVQ      R10, X2
	VPCMPEQB   X3, X3, X3
	VPCLMULQDQ $0, X3, X2, X2
	VMOVQ      X2, AX
	XORQ       AX, R11
	MOVQ       R9, BX
	ANDNQ      R8, R11, R8
	ANDNQ      R9, R11, R9
	BLSMSKQ    R9, R14      // the bytes of this record
	ANDQ       R14, R10
	JZ         noQuotedCell
	ORQ        $1, saw+80(FP)

noQuotedCell:
	ANDQ R11, BX
	ANDQ R14, BX
	JZ   noQuotedLineEnd
	ORQ  $4, saw+80(FP)

noQuotedLineEnd:
	ANDNQ R10, R11, BX     // closing quotes
	ANDQ  R11, R10         // opening quotes
	LEAQ  (R13)(BX*2), DX  // bytes after a closing quote
	MOVQ  BX, R13
	SHRQ  $63, R13
	TESTQ DX, R10
	JZ    noEscape
	ORQ   $2, saw+80(FP)

// Parity is only right if quotes open at the start of a cell or right after a
// closing quote, and close before a delimiter, a line end or another quote.
noEscape:
	LEAQ  (R12)(R8*2), AX
	ORQ   DX, AX
	ANDNQ R10, AX, AX
	JNZ   decline
	ORQ   R8, R10
	ORQ   R9, R10
	ANDNQ DX, R10, AX
	JNZ   decline
	MOVQ  R8, R12
	SHRQ  $63, R12
	SARQ  $63, R11
	JMP   emit

decline:
	MOVQ $0, count+64(FP)
	MOVQ $0, size+72(FP)
	VZEROUPPER
	RET

#define SURVEY(offset) \
	VMOVDQU  offset(SI), Y0; \
	VPOR     Y0, Y2, Y2;     \
	VPCMPEQB Y0, Y7, Y0;     \
	VPOR     Y0, Y3, Y3

// func classifyAVX2(data []byte) (quotes, nonASCII bool)
TEXT ·classifyAVX2(SB), NOSPLIT, $0-26
	MOVQ         data_base+0(FP), SI
	MOVQ         data_len+8(FP), CX
	VPBROADCASTB specials<>+2(SB), Y7
	VPXOR        Y2, Y2, Y2
	VPXOR        Y3, Y3, Y3
	SHRQ         $7, CX
	JZ           done

step:
	PREFETCHT0 2048(SI)
	PREFETCHT0 2112(SI)
	SURVEY(0)
	SURVEY(32)
	SURVEY(64)
	SURVEY(96)
	ADDQ $128, SI
	DECQ CX
	JNZ  step

done:
	VPMOVMSKB Y3, AX
	TESTL     AX, AX
	SETNE     quotes+24(FP)
	VPMOVMSKB Y2, AX
	TESTL     AX, AX
	SETNE     nonASCII+25(FP)
	VZEROUPPER
	RET

// SPAN finds the end before a cell, and the cell's length plus one.
#define SPAN(index, ends, before, size) \
	MOVL    index, AX;            \
	MOVLQSX (ends)(AX*4), before; \
	MOVL    4(ends)(AX*4), size;  \
	SUBL    before, size

// UNQUOTE steps inside the quotes of the longer cell, if it has any. Empty text
// in quotes differs from NULL.
#define UNQUOTE(base, before) \
	CMPB 1(base)(before*1), $0x22; \
	JNE  suspect;                  \
	INCQ before;                   \
	CMPL R11, $1;                  \
	JNE  compare;                  \
	JMP  suspect

// func suspectsAVX2(a *byte, aEnds *int32, b *byte, bEnds *int32, pairs []Pair, out *int32) int
//
// Two cells are cleared if they have the same bytes, or one is the other in quotes.
TEXT ·suspectsAVX2(SB), NOSPLIT, $0-72
	MOVQ a+0(FP), SI
	MOVQ aEnds+8(FP), R8
	MOVQ b+16(FP), DI
	MOVQ bEnds+24(FP), R9
	MOVQ pairs_base+32(FP), BX
	MOVQ pairs_len+40(FP), DX
	MOVQ out+56(FP), R14
	MOVQ $-1, CX
	JMP  next

pair:
	SPAN((BX)(CX*8), R8, R10, R11)
	SPAN(4(BX)(CX*8), R9, R12, R13)
	SUBL R11, R13
	JNZ  uneven

compare:
	VMOVDQU   1(SI)(R10*1), Y0
	VPCMPEQB  1(DI)(R12*1), Y0, Y0
	VPMOVMSKB Y0, AX
	NOTL      AX
	TZCNTL    AX, AX // bytes that agree, up to 32
	INCL      AX
	CMPL      AX, R11
	JB        suspect

next:
	INCQ CX
	CMPQ CX, DX
	JB   pair
	SUBQ out+56(FP), R14
	SHRQ $2, R14
	MOVQ R14, ret+64(FP)
	VZEROUPPER
	RET

uneven:
	CMPL R13, $2
	JNE  longerFirst
	UNQUOTE(DI, R12)

longerFirst:
	CMPL R13, $-2
	JNE  suspect
	SUBL $2, R11
	UNQUOTE(SI, R10)

suspect:
	MOVL CX, (R14)
	ADDQ $4, R14
	JMP  next

// func sameTextAVX2(a, b []byte, delimiter byte) (size, delimiters int)
TEXT ·sameTextAVX2(SB), NOSPLIT, $0-72
	MOVQ           a_base+0(FP), SI
	MOVQ           b_base+24(FP), DI
	MOVQ           a_len+8(FP), DX
	CMPQ           DX, b_len+32(FP)
	CMOVQGT        b_len+32(FP), DX
	SUBQ           $32, DX
	VPBROADCASTB   delimiter+48(FP), Y4
	VBROADCASTI128 specials<>(SB), Y10
	XORL           CX, CX
	XORL           BX, BX

step:
	CMPQ      CX, DX
	JG        decline
	VMOVDQU   (SI)(CX*1), Y0
	VPCMPEQB  (DI)(CX*1), Y0, Y1
	SPECIAL(Y0, Y2)
	VPANDN    Y1, Y2, Y1
	VPMOVMSKB Y1, R9
	VPCMPEQB  Y0, Y4, Y3
	VPMOVMSKB Y3, R8
	INCL      R9 // 0 if all 32 bytes pass; else its lowest bit is the first that does not
	JNZ       stop
	POPCNTL   R8, R8
	ADDQ      R8, BX
	ADDQ      $32, CX
	JMP       step

stop:
	TZCNTL  R9, R9
	BZHIL   R9, R8, R8
	POPCNTL R8, R8
	ADDQ    R8, BX
	ADDQ    R9, CX
	MOVQ    CX, size+56(FP)
	MOVQ    BX, delimiters+64(FP)
	VZEROUPPER
	RET

decline:
	MOVQ $-1, size+56(FP)
	MOVQ $0, delimiters+64(FP)
	VZEROUPPER
	RET

DATA upperHalf<>+0(SB)/8, $0
DATA upperHalf<>+8(SB)/8, $0x0808080808080808
GLOBL upperHalf<>(SB), RODATA|NOPTR, $16

// KEEP writes to DI those of 16 bytes that the low bits of R8 select, and shifts these bits out.
#define KEEP(text) \
	MOVBLZX R8, AX;               \
	SHRL    $8, R8;               \
	MOVBLZX R8, BX;               \
	SHRL    $8, R8;               \
	VMOVQ   (R9)(AX*8), X1;       \
	VMOVHPS (R9)(BX*8), X1, X1;   \
	VPOR    X5, X1, X1;           \
	VPSHUFB X1, text, X1;         \
	POPCNTL AX, AX;               \
	POPCNTL BX, BX;               \
	VMOVQ   X1, (DI);             \
	ADDQ    AX, DI;               \
	VMOVHPS X1, (DI);             \
	ADDQ    BX, DI

// func dropQuotesAVX2(dst *byte, text []byte, selections *[256][8]byte) int
TEXT ·dropQuotesAVX2(SB), NOSPLIT, $0-48
	MOVQ         dst+0(FP), DI
	MOVQ         text_base+8(FP), SI
	MOVQ         text_len+16(FP), DX
	MOVQ         selections+32(FP), R9
	VPBROADCASTB specials<>+2(SB), Y7
	VMOVDQU      upperHalf<>(SB), X5
	MOVL         $32, R10

step:
	VMOVDQU      (SI), Y0
	VPCMPEQB     Y0, Y7, Y2
	VPMOVMSKB    Y2, R8
	NOTL         R8
	CMPQ         DX, R10
	CMOVQLT      DX, R10
	BZHIL        R10, R8, R8
	VEXTRACTI128 $1, Y0, X2
	KEEP(X0)
	KEEP(X2)
	ADDQ         $32, SI
	SUBQ         $32, DX
	JG           step
	SUBQ         dst+0(FP), DI
	MOVQ         DI, ret+40(FP)
	VZEROUPPER
	RET
