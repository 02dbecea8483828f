        and a,15
        sub a,b
