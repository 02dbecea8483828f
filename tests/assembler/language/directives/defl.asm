count   defl 1
        db count                        ;= 01
count   defl count*3
count = count+1
        db count                        ;= 04
