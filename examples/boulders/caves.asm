; The caves: how many gems open the door (in BCD), the cells, and the route that the demo takes.

        lua allpass
        local function emitter(meanings)
          return function(text)
            for character in text:gmatch("%S") do sj.add_byte(_c(meanings[character])) end
          end
        end
        cells = emitter{["_"] = "EMPTY", ["."] = "EARTH", ["="] = "BRICK", ["#"] = "STEEL", D = "DOOR",
                        ["@"] = "PLAYER", G = "GHOST+1", o = "ROCK", ["*"] = "GEM"}
        moves = emitter{["."] = "0", U = "UP", R = "RIGHT", D = "DOWN", L = "LEFT"}
        endlua

CAVES   equ 3
caves:  dw .first, .second, .third

.first:
        db $16
        lua allpass
        cells[[
          ################################
          #...o.o_._............o........#
          #.@..o...oo.G____.o..o._.....*.#
          #.....*..o..__.__....._.._oo_..#
          #........._._____.o..*......o..#
          #_...._...o...........*._._.o.o#
          #*.....*....._.......o.o*..*...#
          #=======================oo...*.#
          #.*...o.._.*.oo................#
          #.........o.o.o...o.........._.#
          #o.G____........_..o..G_____...#
          #..__.__....*.*.._o...___.__.o.#
          #*._____._.oo.*.......______.oo#
          #........*.*.o.._..o...........#
          #o....o..*..o*..o.........oo._o#
          #..o....=======================#
          #..o_....._.o......_.oo..._...*#
          #........._...*oo*o.o......_...#
          #..oo..._.o.........o..o..o.o._#
          #o..._.o._..G_____..o...._*.o..#
          #._...o..o..___.__.o....*..o...#
          #..o*.*o....______........_*.D.#
          #.*.....o..........o..*o..o....#
          ################################
        ]]
        moves[[
          ....RRDRRRDDDLLLLLLRRRRRRRRRRRRRRRRRRRURRLRRRDRRRRRDUUUUUDDDDLDDLLLLLLLLLLLDDDLLLDDDLRULLLLLDRUU
          RRLLDDLLLDDRRRRDRRRDRRRRDDDRRRRRRRRRRR
        ]]
        endlua

.second:
        db $18
        lua allpass
        cells[[
          ################################
          #.....*.=o..............=.....*#
          #..@.o..=o.o...._.....oo=...D.*#
          #....o..=*....._o......*=_.....#
          #o..*o..=o.G__..........=..oo..#
          #.*.o._.=.._._..........=..*...#
          #..o..._=..___..._.._..o=.o....#
          #......o=_.___._=*..o...=......#
          #*...*o.=_.___..=*....o.=.G___.#
          #o....o_=o.....o=o......=.__._.#
          #o..__..=...*...=..._...=.____.#
          #.......=...o.oo=o...o..=......#
          #.G___..=..o....=o.._...=*_*...#
          #.__._..=.o.....=......o=...._.#
          #.____..=o.o._*.=..G__..=._..o.#
          #.____..=..._.*o=.._._..=.._...#
          #.......=._....o=..___..=o_..o_#
          #.o......o_...o.=*.___.*..o.o.*#
          #...............=..___.....*.*.#
          #..oo...o.G___..=........o.o...#
          #....*..o.__._..=_o_...o..*..._#
          #.....o...____..=..o_o.._.....o#
          #..oo*..........=..oo.*o.......#
          ################################
        ]]
        moves[[
          ....RDDLDLDDDLUURDRRRDURUUUUUUDDDDDDLDDDDDDDDDDDDDDDRRRRRRRUUURUUURUULUUUULRRUURUURRDDRRRRURUURU
          UDLLLLLLLLLLLLULLRRDDDDDRRRRUURRRDDDDDDDDDDDLDRRRRRRURRDRRUURUUURUUUUUUUUUULU
        ]]
        endlua

.third:
        db $20
        lua allpass
        cells[[
          ################################
          #...._..o......_....*..........#
          #.@.o.....o_.._.*o...o.o.G____.#
          #.........._...o*...o...._____.#
          #o....*...o.......o.*o.........#
          #...o=========....=========....#
          #.*.o=.......o........o.._=....#
          #_o..=_.........._.......*=...o#
          #...o=*.G___...oo...G___..=*._o#
          #..o*=..__._........__._..=.o..#
          #.*.._..____......o.____.......#
          #.o.............D........._o..o#
          #..o......................_....#
          #*.*....G___........G___..*o.oo#
          #*.o.=..__._._..o...__._..=...o#
          #.o..=*.____..oo..o.____._=...*#
          #....=...................*=.._o#
          #_...=.*_...o._...*o...o.o=_o..#
          #....=========..._=========....#
          #..........._...o__._..o...o...#
          #.G____.._..__o.....*._._.o....#
          #._____...o..o.o...*.o..._*.*..#
          #..........__o....o**..........#
          ################################
        ]]
        moves[[
          ....DDDDRDDLDDRRUDRRUUDDDDDDDRDDLUUUULLLLLDRURRRRDDDDRURRRRRRRRRRRDLDDRRRDDDLURDRRRRRRURRRUUUUUU
          RLLUUULLDLDDDLLLLLLLLUUULUU
        ]]
        endlua
