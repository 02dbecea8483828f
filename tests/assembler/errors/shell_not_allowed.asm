        shellexec "pack title.scr"
        incbin "title.zx0"
