        db 7
