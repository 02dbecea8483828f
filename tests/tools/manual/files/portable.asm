; rasm and pasmo both take this.
        org #8000
start:  di
main:   ld b,10                 ;@ lap <= 1000
next:   djnz next
        jr main
