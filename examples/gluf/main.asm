; A tower that scrolls by one pixel in every frame, in the manner of GLUF and Old Tower.
;
; The level is not stored as a picture but as code: for each of its 320 lines, one `ld sp` and
; twelve `ld de : push de`. Running 128 of those lines draws the window, and scrolling only
; changes which lines run and where their `ld sp` points.
;
;   takt80 check main.asm
;   takt80 build main.asm -o gluf.tap

;@ target zx48, zx128
;@ frames 400

LEVEL_LINES     equ 320
WINDOW_LINES    equ 128
WINDOW_TOP      equ 32                  ; pixel line
WINDOW_LEFT     equ 4                   ; character column
WIDTH           equ 24                  ; bytes
LINE_SIZE       equ 3 + WIDTH / 2 * 4   ; bytes of code
LOWEST          equ LEVEL_LINES - WINDOW_LINES

LD_SP           equ $31
JP_HL           equ $E9

                org $8000

start:          di
                ld sp,stack_top
                ld a,high vectors
                ld i,a
                im 2
                call paint_frame
                call aim

main:           ei
                halt                    ;@ every 1 frame; spare >= 20000
                call draw               ;@ beam ahead; time <= 39000
                call scroll
                call aim
                jp main

; Runs the lines that are in the window. SP is in the screen meanwhile, so interrupts must be off.
draw:           ld (.stack),sp
                ld hl,(first_line)
                ld (.enter),hl
                ld de,WINDOW_LINES * LINE_SIZE
                add hl,de
                ld (.mend),hl
                ld (hl),JP_HL           ; the line below the window becomes the way back
                ld hl,.back
.enter+1:       jp 0
.back:
.stack+1:       ld sp,0
                ld a,LD_SP
.mend+1:        ld (0),a
                ret

; Moves the window one line, and turns round at either end of the level.
; Both ways through it take the same time, so whatever follows can count on when it starts.
;@ time constant
scroll:         ld hl,(first_line)
                ld de,(step)
                add hl,de
                ld (first_line),hl
                ld hl,steps_left
                dec (hl)
                jr z,.turn
                ex (sp),hl              ; 65 T of nothing
                ex (sp),hl
                jp $+3
                jp $+3
                ld a,0
                ret
.turn:          ld (hl),LOWEST
                or a
                sbc hl,hl
                sbc hl,de
                ld (step),hl
                ret

; Points each line in the window at the right-hand end of its row of the screen.
;@ time <= 8000
aim:            ld (.stack),sp
                ld sp,row_ends
                ld hl,(first_line)
                inc hl
                ld de,LINE_SIZE - 1
                ld a,WINDOW_LINES / 16
.rows:          dup 16
                pop bc
                ld (hl),c : inc hl : ld (hl),b
                add hl,de
                edup
                dec a
                jp nz,.rows
.stack+1:       ld sp,0
                ret

; A black screen and border, with bands of colour where the window is.
paint_frame:    xor a
                out ($FE),a
                ld hl,$4000
                ld de,$4001
                ld bc,6911
                ld (hl),a
                ldir
                ld hl,$5800 + WINDOW_TOP / 8 * 32 + WINDOW_LEFT
                ld de,32 - WIDTH
                ld c,WINDOW_LINES / 8
.row:           ld a,c
                add a,15
                rrca : rrca
                and 3
                add a,$44               ; bright green, cyan, yellow, white
                ld b,WIDTH
.cell:          ld (hl),a
                inc hl
                djnz .cell
                add hl,de
                dec c
                jr nz,.row
                ret

first_line:     dw level + LOWEST * LINE_SIZE
step:           dw -LINE_SIZE
steps_left:     db LOWEST

row_ends:       dup WINDOW_LINES, row
y = WINDOW_TOP + row
                dw $4000 + (y & $C0) * 32 + (y & 7) * 256 + (y & $38) * 4 + WINDOW_LEFT + WIDTH
                edup

                ds 64
stack_top:

                align 256
vectors:        ds 257, high vectors + 1
                ds high vectors         ; to the address that two vector bytes spell
                ret                     ; with interrupts still off, until the next HALT

; Sixteen pixels of the level: brick walls, a floor with a gap in every 40 lines, and a ladder to it.
                macro TOWER y?, x?
.gap = 2 + (y? / 40 * 3) % 8
                if x? == 0 || x? == WIDTH / 2 - 1
.pixels = ((y? & 7) != 7) & ($FFFF ^ ($8000 >> (y? & 8)))
                elseif x? == .gap
.pixels = $300C | ((y? & 3) == 0) & $0FF0
                elseif y? % 40 >= 34
.pixels = ($5555 << (y? & 1)) | (y? % 40 == 34) & $FFFF
                else
.pixels = 0
                endif
                ld de,(high .pixels) + (low .pixels) * 256
                push de
                endm

level:          dup LEVEL_LINES, line
                ld sp,0
                dup WIDTH / 2, word
                TOWER line, (WIDTH / 2 - 1 - word)
                edup
                edup
                db LD_SP                ; what `draw` patches when the last line is in the window
