        shellexec "true"
        db 1                            ;= 01
