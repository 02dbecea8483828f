; Only a parameter in braces is replaced, as text.
value   equ 9
        macro put value,register
        ld {register},{VALUE}*2
        db value, '{register}'
        endm
here    put 1+2,b                                       ;= 06 05 09 42
        macro count_up number
n = n+1
        db {number}
        mend
n = 0
        count_up n : count_up {eval}n                   ;= 01 01
        macro any first,...
        db {#}, {first}, {1}, {2|=7}
        mend
        any 5,fmin(6,8)                                 ;= 02 05 06 07
