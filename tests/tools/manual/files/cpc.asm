; Stands for a program in C: it has a compiler's names, and no contracts.
        device amstradcpc6128
        org $4000
start:  di
_main:  call _update
        jr _main
_update:
        ld bc,3000
.next:  dec bc : ld a,b : or c : jr nz,.next
        ret
