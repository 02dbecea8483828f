n = 5
        print 'n is {n}', n/2, {hex}300, {bin}n, {int}2.6, {hex4}1
        delayed_print later
later
;! n is 5 2.50 #012C %00000101 3 #0001
;! 0.00
