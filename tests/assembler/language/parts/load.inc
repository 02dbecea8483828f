; A name in a macro is looked for beside the file that calls it.
        macro load
        incbin "parts/letters.txt"
        endm
