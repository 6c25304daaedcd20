//go:build !purego

#include "go_asm.h"
#include "textflag.h"

#define SPREAD(byte, reg) \
	MOVQ       $(byte*0x0101010101010101), AX; \
	MOVQ       AX, reg;                        \
	PUNPCKLQDQ reg, reg

// func copyShortStrings(r *denseReader, s *rowState, dst []byte) int
TEXT ·copyShortStrings(SB), NOSPLIT, $0-48
	MOVQ r+0(FP), R15
	MOVQ s+8(FP), AX
	MOVQ rowState_previous(AX), BX        // the column
	MOVQ denseReader_data(R15), SI
	MOVQ (denseReader_data+8)(R15), R8
	LEAQ -const_windowSize(SI)(R8*1), R8  // the start of the last window
	ADDQ rowState_at(AX), SI              // the start of this one
	MOVQ dst_base+16(FP), DI
	MOVQ dst_len+24(FP), DX               // the index of the next cell
	MOVQ dst_cap+32(FP), R9
	SUBQ $const_shortCell, R9             // that of the last with room
	MOVQ denseReader_row(R15), R12
	IMUL3Q $lead__size, BX, R10
	ADDQ denseReader_leads(R15), R10
	IMUL3Q $denseCell__size, BX, R11
	ADDQ denseReader_cells(R15), R11
	SPREAD(0x22, X8)                      // quotes
	SPREAD(0x2c, X9)                      // commas
	SPREAD(0x5c, X10)                     // backslashes
	SPREAD(0x1f, X11)                     // the last control character

member:
	CMPQ BX, (denseReader_cells+8)(R15)
	JGE  done
	CMPQ SI, R8
	JGT  done
	CMPQ DX, R9
	JGT  done
	CMPQ BX, lead_column(R10)
	JNE  done
	CMPQ R12, denseCell_row(R11)
	JEQ  done

	// The lead and the opening quote.
	MOVOU    (SI), X0
	MOVOU    16(SI), X1
	MOVOU    lead_masks(R10), X2
	MOVOU    (lead_masks+16)(R10), X3
	MOVOU    lead_words(R10), X4
	MOVOU    (lead_words+16)(R10), X5
	PAND     X2, X0
	PAND     X3, X1
	PCMPEQB  X4, X0
	PCMPEQB  X5, X1
	PAND     X1, X0
	PMOVMSKB X0, AX
	CMPL     AX, $0xffff
	JNE      done

	// The first special byte of the string must be its closing quote.
	MOVQ     (lead_text+8)(R10), R13
	LEAQ     1(SI)(R13*1), R13
	MOVOU    (R13), X0
	MOVO     X0, X1
	MOVO     X0, X2
	MOVO     X0, X3
	MOVO     X0, X4
	PCMPEQB  X8, X1
	PCMPEQB  X9, X2
	PCMPEQB  X10, X3
	PMINUB   X11, X4
	PCMPEQB  X0, X4
	POR      X2, X1
	POR      X4, X3
	POR      X3, X1
	PMOVMSKB X1, CX
	TESTL    CX, CX
	JEQ      done
	TZCNTL   CX, CX                       // an old processor takes it for BSF, with the same result
	CMPB     (R13)(CX*1), $0x22
	JNE      done

	MOVB  $const_textTag, (DI)(DX*1)
	MOVOU X0, 1(DI)(DX*1)
	MOVQ  R12, denseCell_row(R11)
	MOVQ  DX, denseCell_start(R11)
	LEAQ  1(DX)(CX*1), DX
	MOVQ  DX, denseCell_end(R11)
	INCQ  denseCell_shortStrings(R11)
	MOVB  $0x2c, (DI)(DX*1)
	INCQ  DX
	LEAQ  1(R13)(CX*1), SI
	INCQ  BX
	ADDQ  $lead__size, R10
	ADDQ  $denseCell__size, R11
	JMP   member

done:
	MOVQ s+8(FP), AX
	SUBQ denseReader_data(R15), SI
	MOVQ SI, rowState_at(AX)
	MOVQ BX, rowState_previous(AX)
	MOVQ DX, ret+40(FP)
	RET
