left = 3
        while left
        db left                         ;= 03 02 01
left = left-1
        endw
