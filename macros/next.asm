; The ZX Spectrum Next: ports, NextRegs, paging, palettes, sprites and the DMA. It includes zx.asm.
; Costs are at 28 MHz, where each read of memory waits a clock, so they are upper bounds at other speeds.

        ifndef _TAKT80_NEXT
        define _TAKT80_NEXT
        include "zx.asm"

NEXT_SELECT_PORT            equ $243B
NEXT_VALUE_PORT             equ $253B
NEXT_LAYER2_PORT            equ $123B
NEXT_SPRITE_SLOT_PORT       equ $303B   ; read: collision in bit 0, a line out of time in bit 1
NEXT_SPRITE_ATTRIBUTE_PORT  equ $57
NEXT_SPRITE_PATTERN_PORT    equ $5B
NEXT_DMA_PORT               equ $6B

NEXT_MACHINE_ID             equ $00
NEXT_CORE_VERSION           equ $01
NEXT_RESET                  equ $02
NEXT_MACHINE_TYPE           equ $03
NEXT_PERIPHERAL_1           equ $05     ; 60 Hz in bit 2
NEXT_PERIPHERAL_2           equ $06
NEXT_CPU_SPEED              equ $07
NEXT_PERIPHERAL_3           equ $08     ; no contention in bit 6
NEXT_PERIPHERAL_4           equ $09
NEXT_LAYER2_BANK            equ $12
NEXT_LAYER2_SHADOW_BANK     equ $13
NEXT_TRANSPARENT_COLOUR     equ $14
NEXT_LAYERS                 equ $15     ; sprites, and the order of the layers
NEXT_LAYER2_SCROLL_X        equ $16
NEXT_LAYER2_SCROLL_Y        equ $17
NEXT_LAYER2_CLIP            equ $18     ; four writes: left, right, top, bottom
NEXT_SPRITE_CLIP            equ $19
NEXT_ULA_CLIP               equ $1A
NEXT_TILEMAP_CLIP           equ $1B
NEXT_CLIP_RESET             equ $1C
NEXT_LINE_HIGH              equ $1E
NEXT_LINE_LOW               equ $1F
NEXT_LINE_INTERRUPT_CONTROL equ $22
NEXT_LINE_INTERRUPT_LINE    equ $23
NEXT_ULA_SCROLL_X           equ $26
NEXT_ULA_SCROLL_Y           equ $27
NEXT_TILEMAP_SCROLL_X_HIGH  equ $2F
NEXT_TILEMAP_SCROLL_X       equ $30
NEXT_TILEMAP_SCROLL_Y       equ $31
NEXT_LORES_SCROLL_X         equ $32
NEXT_LORES_SCROLL_Y         equ $33
NEXT_SPRITE_NUMBER          equ $34
NEXT_SPRITE_BYTE            equ $35     ; plus 0 to 4
NEXT_SPRITE_BYTE_AND_STEP   equ $75     ; the same, and then on to the next sprite
NEXT_PALETTE_INDEX          equ $40
NEXT_PALETTE_8_BITS         equ $41
NEXT_ULANEXT_INK_MASK       equ $42
NEXT_PALETTE_CONTROL        equ $43
NEXT_PALETTE_9_BITS         equ $44     ; two writes: RRRGGGBB, then the last B
NEXT_FALLBACK_COLOUR        equ $4A
NEXT_SPRITE_TRANSPARENT     equ $4B
NEXT_TILEMAP_TRANSPARENT    equ $4C
NEXT_MMU                    equ $50     ; plus the 8K slot
NEXT_COPPER_DATA            equ $60
NEXT_COPPER_ADDRESS         equ $61
NEXT_COPPER_CONTROL         equ $62
NEXT_COPPER_WORD            equ $63
NEXT_LINE_OFFSET            equ $64
NEXT_ULA_CONTROL            equ $68
NEXT_DISPLAY_CONTROL        equ $69
NEXT_LORES_CONTROL          equ $6A
NEXT_TILEMAP_CONTROL        equ $6B
NEXT_TILEMAP_ATTRIBUTE      equ $6C
NEXT_TILEMAP_BASE           equ $6E
NEXT_TILES_BASE             equ $6F
NEXT_LAYER2_CONTROL         equ $70
NEXT_LAYER2_SCROLL_X_HIGH   equ $71
NEXT_INTERRUPT_CONTROL      equ $C0
NEXT_INTERRUPT_ENABLE       equ $C4

NEXT_3_5_MHZ                equ 0       ; for NEXT_CPU_SPEED
NEXT_7_MHZ                  equ 1
NEXT_14_MHZ                 equ 2
NEXT_28_MHZ                 equ 3
NEXT_SHOW_SPRITES           equ $01     ; for NEXT_LAYERS
NEXT_SPRITES_OVER_BORDER    equ $02
NEXT_SPRITE_0_ON_TOP        equ $40
NEXT_ULA_PALETTE            equ $00     ; for NEXT_PALETTE_CONTROL
NEXT_LAYER2_PALETTE         equ $10
NEXT_SPRITE_PALETTE         equ $20
NEXT_TILEMAP_PALETTE        equ $30
NEXT_SECOND_PALETTE         equ $40
NEXT_ROM                    equ $FF     ; for NEXT_MMU, in slots 0 and 1
NEXT_HIDE_ULA               equ $80     ; for NEXT_ULA_CONTROL
NEXT_SHOW_LAYER2            equ $80     ; for NEXT_DISPLAY_CONTROL
NEXT_LAYER2_320             equ $10     ; for NEXT_LAYER2_CONTROL
NEXT_LAYER2_640             equ $20

NEXT_SPRITE_X_HIGH          equ $01     ; in a sprite's byte 2, under the palette offset
NEXT_SPRITE_ROTATE          equ $02
NEXT_SPRITE_MIRROR_Y        equ $04
NEXT_SPRITE_MIRROR_X        equ $08
NEXT_SPRITE_HAS_BYTE_4      equ $40     ; in byte 3, above the pattern
NEXT_SPRITE_VISIBLE         equ $80

; Reads a NextReg.
; Out:      a = its value
; Clobbers: f, bc
; Cost:     55 T at 28 MHz
        macro next_read register?
        ld bc,NEXT_SELECT_PORT
        ld a,+(register?)
        out (c),a
        inc b
        in a,(c)
        endm

; Shows a 16K bank at $0000, $4000, $8000 or $C000.
; Cost:     52 T at 28 MHz
        macro next_page address?, bank?
        assert ((address?) & $3FFF) == 0, a bank starts on a multiple of $4000
        nextreg NEXT_MMU+(address?)/$2000,(bank?)*2
        nextreg NEXT_MMU+(address?)/$2000+1,(bank?)*2+1
        endm

; Moves the interrupt from the frame's start to a line. Line 0 is the first of the 192.
; Cost:     52 T at 28 MHz
        macro next_line_interrupt line?
        nextreg NEXT_LINE_INTERRUPT_LINE,low (line?)
        nextreg NEXT_LINE_INTERRUPT_CONTROL,%110 | high (line?)
        endm

; A palette entry, from a colour written $RGB with levels from 0 to 7.
; Size:     2 bytes
        macro next_colour rgb?
        db ((rgb?) >> 3 & $E0) | ((rgb?) >> 2 & $1C) | ((rgb?) >> 1 & 3),(rgb?) & 1
        endm

; Loads count? colours, up to 256, into a palette such as NEXT_SPRITE_PALETTE. It shows the first palettes.
; In:       hl = two bytes for each, as `gen rotate` writes them
; Out:      hl = just past them
; Clobbers: a, b
; Cost:     56 + count?*91 T at 28 MHz
        macro next_palette_upload palette?, first?, count?
        nextreg NEXT_PALETTE_CONTROL,+(palette?)
        nextreg NEXT_PALETTE_INDEX,+(first?)
        ld b,low (count?)
.colour:
        dup 2
        ld a,(hl)
        inc hl
        nextreg NEXT_PALETTE_9_BITS,a
        edup
        djnz .colour
        endm

; Chooses the sprite that attributes go to, and the pattern that pixels go to.
; Clobbers: a, bc
; Cost:     36 T at 28 MHz
        macro next_sprite_select slot?
        ld bc,NEXT_SPRITE_SLOT_PORT
        ld a,+(slot?)
        out (c),a
        endm

; Uploads size? bytes of patterns by DMA, from pattern first? on.
; In:       hl = the pixels
; Clobbers: a, bc, de
; Cost:     394 + size?*5 T at 28 MHz
        macro next_sprite_upload first?, size?
        assert (size?) >= 1 && (first?)*256+(size?) <= $4000, there are 64 patterns of 256 bytes
        next_sprite_select first?
        ld de,+(size?)
        next_dma_send NEXT_SPRITE_PATTERN_PORT
        endm

; Hides sprites from the selected one on.
; In:       b = how many, from 1 to 128
; Clobbers: af, b
; Cost:     b*67 T at 28 MHz
        macro next_sprites_hide
        xor a
.slot:  dup 4
        out (NEXT_SPRITE_ATTRIBUTE_PORT),a
        edup
        djnz .slot
        endm

; Sends bytes to one port by DMA, such as a table of sprite attributes. The CPU waits.
; In:       hl = the bytes; de = how many, not 0
; Clobbers: a, bc
; Cost:     345 + de*5 T at 28 MHz
        macro next_dma_send port?
        _next_dma_source e, d
        _next_dma %01101000     ; to a fixed port
        _next_dma %00000010     ; in cycles of 2 T
        _next_dma %10101101     ; without a pause, and the port follows
        _next_dma low (port?)
        _next_dma high (port?)
        _next_dma_start
        endm

; Copies size? bytes by DMA, upwards. The CPU waits.
; In:       hl = from; de = to
; Clobbers: a, bc
; Cost:     337 + size?*5 T at 28 MHz
        macro next_dma_copy size?
        assert (size?) >= 1 && (size?) <= $FFFF, the DMA copies from 1 to 65535 bytes
        _next_dma_source low (size?), high (size?)
        _next_dma %01010000     ; to rising memory
        _next_dma %00000010     ; in cycles of 2 T
        _next_dma %10101101     ; without a pause, and the address follows
        out (c),e
        out (c),d
        _next_dma_start
        endm

        macro _next_dma_source lo?, hi?
        ld bc,NEXT_DMA_PORT
        _next_dma $83           ; stop
        _next_dma %01111101     ; from A to B, and A's address and the length follow
        out (c),l
        out (c),h
        _next_dma lo?
        _next_dma hi?
        _next_dma %01010100     ; from rising memory
        _next_dma %00000010     ; in cycles of 2 T
        endm

        macro _next_dma_start
        _next_dma %10000010     ; once
        _next_dma $CF           ; load the addresses
        _next_dma $87           ; go
        endm

        macro _next_dma byte?
        ld a,byte?
        out (NEXT_DMA_PORT),a
        endm

        endif
