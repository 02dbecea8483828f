        db 1                            ;= 01
        end
        db 2
