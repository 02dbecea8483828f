; Not in sjasmplus. The test's generator makes a DB of the value of each word after the first.
five    equ 5
        generate bytes five (five + 1)  ;= 05 06
