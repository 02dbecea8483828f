        emptytap "a.tap"
        tapout "a.tap", 7               ;> a.tap is 04 00 07 01 02 04
        db 1, 2                         ;= 01 02
        tapend
