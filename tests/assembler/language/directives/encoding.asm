; A string in UTF-8 is recoded byte by byte, as if it were in Windows-1251.
        encoding "DOS"
        db "и"                          ;= 90 F1
        encoding "WIN"
        db "и"                          ;= D0 B8
