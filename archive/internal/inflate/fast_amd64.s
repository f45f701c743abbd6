//go:build !purego

#include "go_asm.h"
#include "textflag.h"

// decodeAVX2 is decodePortable (symbols.go) with three changes:
//
//   - The bits wait in a register that is refilled without a branch.
//   - The next entry is loaded before the match is copied or the register is
//     refilled, so that neither adds to the chain of look-up, shift, look-up.
//   - Matches are copied in whole registers, into the slack of the output.
//
// The margins of both buffers are derived at cursor and outSlack.

#define ENTRY   AX
#define CODES   BX
#define COUNT   CX  // bits in BITS that IN has passed; only the low six bits count
#define IN      SI
#define OUT     DI
#define BITS    R8
#define INSTOP  R9
#define OUTSTOP R10
#define FLOOR   R11
#define WIDE    R12
#define STEP    R13 // bytes in a symbol
#define LENGTH  R14
#define DIST    R15

// REFILL leaves all 64 bits of BITS valid, and counts 56 to 63 of them. Those
// that it does not count are loaded again next time, to the same place.
#define REFILL \
	SHLXQ COUNT, (IN), DX; \
	ORQ   DX, BITS;        \
	MOVL  COUNT, DX;       \
	NOTL  DX;              \
	ANDL  $56, DX;         \
	SHRL  $3, DX;          \
	ADDQ  DX, IN;          \
	ORL   $56, COUNT

#define LOOKUP \
	MOVL BITS, DX;                       \
	ANDL $((1<<const_litlenBits)-1), DX; \
	MOVL codes_litlen(CODES)(DX*4), ENTRY

#define CONSUME \
	SHRXQ ENTRY, BITS, BITS; \
	SUBL  ENTRY, COUNT

// A literal is always stored as two bytes. In narrow output the next symbol
// overwrites the second.
//
// A run of literals waits on nothing but this chain of look-ups. So it shifts a
// copy of BITS that is scaled already: on AMD's cores, a scaled index would add a
// cycle to each load.
#define LITERAL \
	LEAQ  0(BITS*4), DX;                     \
	SHRXQ ENTRY, DX, DX;                     \
	ANDL  $(((1<<const_litlenBits)-1)*4), DX; \
	CONSUME;                                 \
	SHRL  $16, ENTRY;                        \
	MOVW  ENTRY, (OUT);                      \
	ADDQ  STEP, OUT;                         \
	MOVL  codes_litlen(CODES)(DX*1), ENTRY

// VALUE consumes a code and its extra bits, and leaves their value in reg.
#define VALUE(reg) \
	BZHIQ ENTRY, BITS, reg; \
	CONSUME;                \
	RORXL $8, ENTRY, DX;    \
	SHRXQ DX, reg, reg;     \
	SHRL  $16, ENTRY;       \
	ADDL  ENTRY, reg

// FOLLOW replaces a pointer to a subtable by the entry in it.
#define FOLLOW(table) \
	CONSUME;             \
	RORXL $8, ENTRY, DX; \
	ANDL  $63, DX;       \
	BZHIQ DX, BITS, DX;  \
	SHRL  $16, ENTRY;    \
	ADDL  ENTRY, DX;     \
	MOVL  table(CODES)(DX*4), ENTRY

// func decodeAVX2(c *cursor, t *codes, r *[17]repeat) stop
TEXT ·decodeAVX2(SB), NOSPLIT, $0-32
	MOVQ  c+0(FP), AX
	MOVQ  t+8(FP), CODES
	MOVQ  cursor_wide(AX), WIDE
	LEAQ  1(WIDE), STEP
	MOVQ  cursor_out(AX), OUT
	MOVQ  cursor_outStop(AX), OUTSTOP
	MOVQ  cursor_floor(AX), FLOOR
	ADDQ  OUT, OUTSTOP
	ADDQ  OUT, FLOOR
	ADDQ  cursor_at(AX), OUT
	MOVQ  cursor_in(AX), IN
	MOVQ  cursor_inStop(AX), INSTOP
	LEAQ  8(IN)(INSTOP*1), INSTOP // IN runs up to 8 bytes ahead of the next bit
	MOVQ  cursor_bit(AX), AX
	MOVQ  AX, DX
	SHRQ  $3, DX
	ADDQ  DX, IN
	ANDL  $7, AX
	XORL  BITS, BITS
	XORL  COUNT, COUNT
	REFILL
	CONSUME

refill:
	REFILL
	LOOKUP

	// Here BITS is full and ENTRY belongs to its first code.
	PCALIGN $32
round:
	CMPQ  IN, INSTOP
	JAE   limit
	CMPQ  OUT, OUTSTOP
	JAE   limit
	TESTB $const_isLiteral, ENTRY
	JZ    match

	// Four literals take at most 44 bits, which leaves enough for a look-up.
	LITERAL
	TESTB $const_isLiteral, ENTRY
	JZ    refillForMatch
	LITERAL
	TESTB $const_isLiteral, ENTRY
	JZ    refillForMatch
	LITERAL
	TESTB $const_isLiteral, ENTRY
	JZ    refillForMatch
	LITERAL
	REFILL
	JMP   round

refillForMatch:
	REFILL

	// A match takes at most 48 bits, which also leaves enough for a look-up.
match:
	TESTB $const_isSpecial, ENTRY
	JNZ   specialLength

length:
	VALUE(LENGTH)
	MOVBLZX BITS, DX // distBits is 8
	MOVL    codes_dist(CODES)(DX*4), ENTRY
	TESTB   $const_isSpecial, ENTRY
	JNZ     specialDistance

distance:
	VALUE(DIST)
	LOOKUP
	REFILL
	SHLXQ WIDE, LENGTH, LENGTH
	SHLXQ WIDE, DIST, DIST
	MOVQ  OUT, DX
	SUBQ  DIST, DX
	CMPQ  DX, FLOOR
	JLT   badDistance
	ADDQ  OUT, LENGTH // now the end of the match
	CMPQ  DIST, $32
	JB    near

	// At this distance a register's load lies wholly before its store.
far:
	VMOVDQU (DX), Y0
	VMOVDQU Y0, (OUT)
	VMOVDQU 32(DX), Y0
	VMOVDQU Y0, 32(OUT)
	ADDQ    $64, DX
	ADDQ    $64, OUT
	CMPQ    OUT, LENGTH
	JB      far
	MOVQ    LENGTH, OUT
	JMP     round

near:
	CMPQ DIST, $16
	JBE  periodic

	// One period fits a register; what lies behind it is overwritten by the next.
	VMOVDQU (DX), Y0
	JMP     stamp

periodic:
	VBROADCASTI128 (DX), Y0
	SHLQ           $6, DIST
	ADDQ           r+16(FP), DIST
	VPSHUFB        repeat_shuffle(DIST), Y0, Y0
	MOVQ           repeat_step(DIST), DIST

stamp:
	VMOVDQU Y0, (OUT)
	VMOVDQU Y0, (OUT)(DIST*1)
	LEAQ    (OUT)(DIST*2), OUT
	CMPQ    OUT, LENGTH
	JB      stamp
	MOVQ    LENGTH, OUT
	JMP     round

specialLength:
	TESTL $const_isSubtable, ENTRY
	JZ    endOrBad
	FOLLOW(codes_litlen)
	TESTB $(const_isLiteral|const_isSpecial), ENTRY
	JZ    length
	TESTB $const_isSpecial, ENTRY
	JNZ   endOrBad
	LITERAL
	REFILL
	JMP   round

specialDistance:
	TESTL $const_isSubtable, ENTRY
	JZ    endOrBad
	FOLLOW(codes_dist)
	TESTB $const_isSpecial, ENTRY
	JZ    distance

endOrBad:
	CONSUME
	MOVQ  $const_stopAtBadCode, ret+24(FP)
	TESTL $const_isBlockEnd, ENTRY
	JZ    done
	MOVQ  $const_stopAtBlockEnd, ret+24(FP)
	JMP   done

badDistance:
	MOVQ $const_stopAtBadDistance, ret+24(FP)
	JMP  done

limit:
	MOVQ $const_stopAtLimit, ret+24(FP)

done:
	MOVQ c+0(FP), AX
	SUBQ cursor_out(AX), OUT
	MOVQ OUT, cursor_at(AX)
	SUBQ cursor_in(AX), IN
	SHLQ $3, IN
	ANDL $63, COUNT
	SUBQ COUNT, IN
	MOVQ IN, cursor_bit(AX)
	VZEROUPPER
	RET

// TRANSLATE turns symbols i and i+1 into bytes.
#define TRANSLATE(i) \
	MOVL    (2*i)(SI), AX;  \
	MOVWLZX AX, DX;         \
	SHRL    $16, AX;        \
	MOVBLZX (BX)(DX*1), DX; \
	MOVBLZX (BX)(AX*1), AX; \
	MOVB    DX, (i)(DI);    \
	MOVB    AX, (i+1)(DI)

// narrowAVX2 is narrowPortable (window.go) for a multiple of 32 symbols. Where
// 32 in a row hold no marker, it packs them in one step.
//
// func narrowAVX2(dst, symbols []byte, m *meanings)
TEXT ·narrowAVX2(SB), NOSPLIT, $0-56
	MOVQ     dst_base+0(FP), DI
	MOVQ     dst_len+8(FP), CX
	MOVQ     symbols_base+24(FP), SI
	MOVQ     m+48(FP), BX
	ADDQ     DI, CX
	VPCMPEQW Y3, Y3, Y3
	VPSLLW   $8, Y3, Y3 // the high byte of each symbol

group:
	VMOVDQU   (SI), Y0
	VMOVDQU   32(SI), Y1
	VPOR      Y0, Y1, Y2
	VPTEST    Y3, Y2
	JNZ       marked
	VPACKUSWB Y1, Y0, Y0
	VPERMQ    $0xd8, Y0, Y0
	VMOVDQU   Y0, (DI)

next:
	ADDQ $64, SI
	ADDQ $32, DI
	CMPQ DI, CX
	JB   group
	VZEROUPPER
	RET

marked:
	TRANSLATE(0); TRANSLATE(2); TRANSLATE(4); TRANSLATE(6)
	TRANSLATE(8); TRANSLATE(10); TRANSLATE(12); TRANSLATE(14)
	TRANSLATE(16); TRANSLATE(18); TRANSLATE(20); TRANSLATE(22)
	TRANSLATE(24); TRANSLATE(26); TRANSLATE(28); TRANSLATE(30)
	JMP next
