        include "misspelt_lable.asm"
