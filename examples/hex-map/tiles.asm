; The tiles and the map.
;
; A tile is a page of 4x4 cells, each a colour and 8 lines. Its corner cells belong to its neighbours and have the
; colour 0, so hexagons interlock with no masks and no colour clash. Those from `mountain` on cannot be walked on.

CELL_SIZE       equ 16
SEA_FRAMES      equ 4
CLOUD_FRAMES    equ 8

        align 256
        lua allpass
        local BLUE, RED, MAGENTA, GREEN, CYAN, YELLOW, WHITE, PAPER, BRIGHT = 1, 2, 3, 4, 5, 6, 7, 8, 64

        -- Emits a hexagon that has ink wherever ink(x, y) holds. The four cells in the middle may have a paper.
        local function tile(colour, paper, ink)
            for cell = 0, 15 do
                local left, top = cell % 4 * 8, cell // 4 * 8
                local side, tip = left % 24 == 0, top % 24 == 0
                sj.add_byte(side and tip and 0 or (side or tip) and colour or colour + paper * PAPER)
                for y = top, top + 7 do
                    local byte = 0
                    for x = left, left + 7 do
                        local across, down = math.abs(x - 15.5), math.abs(y - 15.5)
                        local inside = across < 15 and down + across * 0.7 < 16
                        byte = byte * 2 + (inside and ink(x, y) and 1 or 0)
                    end
                    sj.add_byte(byte)
                end
                _pc("align CELL_SIZE, 0")
            end
        end

        -- Solid ink, but for a picture of 16x16 in the middle and some shade on the lower right.
        local function icon(text)
            local dots = text:gsub("%s", "")
            return function(x, y)
                if x < 8 or x > 23 or y < 8 or y > 23 then
                    return (x + y) % 2 == 0 or (x < 28 and y + (x - 15.5) * 0.7 < 28)
                end
                return dots:byte((y - 8) * 16 + x - 7) ~= ("#"):byte()
            end
        end

        -- Billows that drift round once in CLOUD_FRAMES, dithered.
        local DITHER = {0, 8, 2, 10, 12, 4, 14, 6, 3, 11, 1, 9, 15, 7, 13, 5}
        local function billows(frame, density)
            local turn = frame / _c("CLOUD_FRAMES") * 2 * math.pi
            return function(x, y)
                local billow = math.sin(x / 4 + turn + 2 * math.sin(y / 5)) + math.sin(y / 3 - turn + x / 9)
                return density + 2.6 * billow > DITHER[y % 4 * 4 + x % 4 + 1] + 0.3
            end
        end

        _pl("grass:")
        tile(BRIGHT + GREEN, 0, icon[[
        ................
        ................
        ...#.#..........
        ....#...........
        ................
        ..........#.#.#.
        ...........###..
        ................
        ................
        .#.#.#..........
        ..###...........
        ................
        .........#.#....
        ..........#.....
        ................
        ................
        ]])
        _pl("forest:")
        tile(GREEN, 0, icon[[
        ....#...........
        ....#......#....
        ...###.....#....
        ...###....###...
        ..#####...###...
        ...###...#####..
        ..#####...###...
        .#######.#####..
        ..#####.#######.
        .#######.#####..
        ################
        ....#...#######.
        ....#..#########
        ...###.....#....
        ...........#....
        ..........###...
        ]])
        _pl("field:")
        tile(BRIGHT + YELLOW, RED, icon[[
        ................
        ..#....#....#...
        .#.#..#.#..#.#..
        ..#....#....#...
        .#.#..#.#..#.#..
        ..#....#....#...
        ..#....#....#...
        ................
        ....#....#....#.
        ...#.#..#.#..#.#
        ....#....#....#.
        ...#.#..#.#..#.#
        ....#....#....#.
        ....#....#....#.
        ................
        ................
        ]])
        _pl("castle:")
        tile(BRIGHT + WHITE, RED, icon[[
        ................
        #.#.#......#.#.#
        #####......#####
        #####......#####
        .###........###.
        .#.#.#.##.#.#.#.
        .#.##########.#.
        .##############.
        .##############.
        .######..######.
        .#####....#####.
        .#####....#####.
        .#####....#####.
        .#####....#####.
        ################
        ................
        ]])
        _pl("mountain:")
        tile(YELLOW, 0, icon[[
        ......#.........
        .....###........
        .....#.##.......
        ....#..###......
        ....#..###..#...
        ...#...####.##..
        ...#.#.#####.##.
        ..#.#.#.####.##.
        ..#.....#####.##
        .#.....######.##
        .#......######.#
        #......#######.#
        #.......#######.
        .........#######
        ........########
        ................
        ]])
        _pl("banner:")
        local scout = icon[[
        ..##............
        ..#######.......
        ..###########...
        ..##############
        ..###########...
        ..#######.......
        ..##............
        ..##....###.....
        ..##...#####....
        ..##...#.#.#....
        ..##....###.....
        ..###########...
        ..##..#######...
        ..##...#####....
        ..##...##.##....
        ..##..###.###...
        ]]
        tile(BRIGHT + MAGENTA, WHITE, scout)
        tile(BRIGHT + RED, WHITE, scout)
        _pl("sea:")
        for frame = 0, _c("SEA_FRAMES") - 1 do
            tile(BRIGHT + BLUE, CYAN, function(x, y)
                local along = (x + frame * 2 + y // 5 * 3) % 8
                return along > 4 or y % 5 ~= (along % 4 == 0 and 2 or 1)
            end)
        end
        _pl("mist:")
        tile(BRIGHT + WHITE, 0, billows(0, 2))
        tile(BRIGHT + WHITE, 0, billows(1, 8))
        _pl("cloud:")
        for frame = 0, _c("CLOUD_FRAMES") - 1 do tile(WHITE, 0, billows(frame, 5)) end

        -- Each hexagon is the high byte of its tile's address.
        local TILES = {["."] = "grass", f = "forest", w = "field", c = "castle", ["^"] = "mountain", ["~"] = "sea"}
        _pl("map:")
        for letter in ([[
        ~ ~ ~ ~ ~ ~ ~ ~ ~ ~ ~ ~ ~ ~ ~ ~
         ~ ~ ~ ~ ~ ~ ~ . . ~ ~ . f . ~ ~
          ~ ~ ~ ~ ~ . f f . . ^ ^ f f . ~
           ~ ~ ~ ~ . f f f . ^ ^ ^ . c . ~
            ~ ~ ~ . . f f . w . ^ . . w . ~
             ~ ~ . c . . . w w . . ~ ~ w ~ ~
              ~ ~ . . ^ ^ . w c . ~ ~ ~ . f ~
               ~ . f . ^ f f . . . ~ ~ . f f ~
                ~ . f f . f . . w . . . ^ f . ~
                 ~ ~ f . . ~ ~ . w w f ^ ^ . . ~
                  ~ ~ . . ~ ~ ~ . c . f f ^ . ~ ~
                   ~ . w . . ~ . . f . f . . . ~ ~
                    ~ . w c . ^ ^ . f f . w ~ ~ ~ ~
                     ~ ~ . . ^ ^ f . . . w c ~ ~ ~ ~
                      ~ ~ ~ . f f . ~ ~ . . ~ ~ ~ ~ ~
                       ~ ~ ~ ~ ~ ~ ~ ~ ~ ~ ~ ~ ~ ~ ~ ~
        ]]):gmatch("%S") do _pc("db high " .. TILES[letter]) end
        endlua

fog:    ds 256,DENSE
