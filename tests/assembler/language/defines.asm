        define SIZE 1+1
        db SIZE*2, "SIZE"       ;= 03 53 49 5A 45
        define+ SIZE 5
        db SIZE                 ;= 05
        undefine SIZE
        ifndef SIZE : db 1 : else : db 2 : endif        ;= 01
        defarray primes 2, 3, 5
        defarray+ primes 7
        db primes[#], primes[3], primes[primes[0]]      ;= 04 07 05
        define PAIR_NAME bc
        push PAIR_NAME          ;= C5
        db __LINE__, __COUNTER__, __COUNTER__           ;= 0C 00 01
