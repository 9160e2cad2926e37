// The benchmark's programs as plain recursion on one thread, each with its WGSL's algorithm.
// `serial NAME FILE` reads words from the file. It writes the nanoseconds that the work took, and the answer's words.
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

typedef uint32_t u32;
typedef uint64_t u64;

static u32 fib(u32 n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }

static u32 queens(u32 down, u32 left, u32 right) {
    u32 count = down == ~0u;
    for (u32 safe = ~(down | left | right); safe; safe &= safe - 1) {
        u32 queen = safe & -safe;
        count += queens(down | queen, (left | queen) << 1, (right | queen) >> 1);
    }
    return count;
}

enum { WIDTH = 1024, MOST_STEPS = 512 };

static u32 dwell(u32 column, u32 row) {
    float cx = column * (3.0f / WIDTH) - 2.25f, cy = row * (3.0f / WIDTH) - 1.5f, x = cx, y = cy;
    u32 steps = 0;
    for (; steps < MOST_STEPS && x * x + y * y < 4; steps++) {
        float next = x * x - y * y + cx;
        y = 2 * x * y + cy;
        x = next;
    }
    return steps;
}

static void square(u32 *image, u32 x, u32 y, u32 side) {
    u32 first = dwell(x, y), same = side <= 256;
    for (u32 i = 0; i < side && same; i++)
        same = dwell(x + i, y) == first && dwell(x + i, y + side - 1) == first && dwell(x, y + i) == first &&
               dwell(x + side - 1, y + i) == first;
    if (same || side <= 16) {
        for (u32 row = y; row < y + side; row++)
            for (u32 column = x; column < x + side; column++) image[row * WIDTH + column] = same ? first : dwell(column, row);
    } else {
        for (u32 q = 0; q < 4; q++) square(image, x + q % 2 * side / 2, y + q / 2 * side / 2, side / 2);
    }
}

static const u32 *offsets, *targets;

static u32 arc_to(u32 from, u32 to) {
    u32 low = offsets[from], high = offsets[from + 1];
    while (low < high) {
        u32 middle = (low + high) / 2;
        if (targets[middle] < to) low = middle + 1; else high = middle;
    }
    return low;
}

static u32 cliques(u32 *others, u32 size, u32 first, u32 end) {
    u32 count = 0;
    for (; first < end; first++) {
        u32 vertex = targets[first], j = 0;
        for (; j < size; j++) {
            u32 arc = arc_to(others[j], vertex);
            if (arc == offsets[others[j] + 1] || targets[arc] != vertex) break;
        }
        if (j < size) continue;
        others[size] = vertex;
        count += size + 2 == 5 ? 1 : cliques(others, size + 1, first + 1, end);
    }
    return count;
}

typedef struct { float at[3], mass; } Body;
typedef struct { Body centre; float size2; u32 left, right, low, high; } Node;
typedef struct { float low[3], high[3]; } Box;
static const Body *bodies;
static Node nodes[100000];
static u32 order[100000], used;

static void add_mass(Body *sum, Body body) {
    for (int k = 0; k < 3; k++) sum->at[k] += body.at[k] * body.mass;
    sum->mass += body.mass;
}

static u32 build(u32 low, u32 high, Box box) {
    int axis = 0;
    for (int k = 1; k < 3; k++)
        if (box.high[k] - box.low[k] > box.high[axis] - box.low[axis]) axis = k;
    float longest = box.high[axis] - box.low[axis], cut = (box.low[axis] + box.high[axis]) / 2;
    Node node = {.size2 = longest * longest, .low = low, .high = high};
    if (high - low <= 8 || longest < 1e-6f) {
        for (u32 i = low; i < high; i++) add_mass(&node.centre, bodies[order[i]]);
    } else {
        u32 middle = low;
        for (u32 i = low; i < high; i++) {
            u32 body = order[i];
            if (bodies[body].at[axis] < cut) order[i] = order[middle], order[middle++] = body;
        }
        Box below = box, above = box;
        below.high[axis] = above.low[axis] = cut;
        node.left = build(low, middle, below);
        node.right = build(middle, high, above);
        add_mass(&node.centre, nodes[node.left].centre);
        add_mass(&node.centre, nodes[node.right].centre);
    }
    for (int k = 0; k < 3; k++) node.centre.at[k] /= node.centre.mass > 0 ? node.centre.mass : 1;
    nodes[++used] = node;
    return used;
}

static float distance2(Body a, Body b) {
    float x = a.at[0] - b.at[0], y = a.at[1] - b.at[1], z = a.at[2] - b.at[2];
    return x * x + y * y + z * z;
}

static void pull(Body *sum, Body on, Body by) {
    float r = 1 / sqrtf(distance2(on, by) + 1e-4f), scale = by.mass * r * r * r;
    for (int k = 0; k < 3; k++) sum->at[k] += (by.at[k] - on.at[k]) * scale;
}

static Body force(u32 root, Body body) {
    Body sum = {0};
    u32 stack[80] = {root};
    for (u32 top = 1; top;) {
        const Node *node = &nodes[stack[--top]];
        if (node->size2 < distance2(body, node->centre)) pull(&sum, body, node->centre);
        else if (!node->left) for (u32 j = node->low; j < node->high; j++) pull(&sum, body, bodies[order[j]]);
        else stack[top++] = node->left, stack[top++] = node->right;
    }
    return sum;
}

typedef struct { uint8_t cells[256]; } Board;

static u32 box_of(u32 cell) { return 32 + cell / 64 * 4 + cell % 16 / 4; }

static void mark(u32 *seen, u32 cell, u32 bit) { seen[cell / 16] |= bit, seen[16 + cell % 16] |= bit, seen[box_of(cell)] |= bit; }

static u32 sudoku(Board board) {
    u32 seen[48] = {0};
    for (u32 cell = 0; cell < 256; cell++) mark(seen, cell, 1u << board.cells[cell] >> 1);
    for (;;) {
        u32 best = 256, fewest = 17, digits = 0, count = 0;
        for (u32 cell = 0; cell < 256 && fewest > 1; cell++) {
            if (board.cells[cell]) continue;
            u32 open = 0xffff & ~(seen[cell / 16] | seen[16 + cell % 16] | seen[box_of(cell)]);
            if ((u32)__builtin_popcount(open) < fewest) fewest = __builtin_popcount(open), best = cell, digits = open;
        }
        if (best == 256) return 1;
        if (fewest == 1) {
            board.cells[best] = __builtin_ctz(digits) + 1;
            mark(seen, best, digits);
            continue;
        }
        for (; digits; digits &= digits - 1) board.cells[best] = __builtin_ctz(digits) + 1, count += sudoku(board);
        return count;
    }
}

enum { ENTRIES = 1 << 20 };
static u64 table[ENTRIES];
static u32 visited;

static u64 line(u64 stones, int step) {
    u64 pairs = stones & stones >> step;
    return pairs & pairs >> 2 * step;
}

static u64 stone(u64 all, int nth) {
    int column = 7 * (0x6051423 >> 4 * nth & 7);
    return (all + (1ull << column)) & 63ull << column;
}

static int beats(u64 me, u64 all, int bound) {
    visited++;
    int left = 42 - __builtin_popcountll(all);
    for (int nth = 0; nth < 7; nth++) {
        u64 mine = me | stone(all, nth);
        if (line(mine, 1) | line(mine, 6) | line(mine, 7) | line(mine, 8)) return (left + 1) / 2 > bound;
    }
    if (!left || bound >= (left - 1) / 2 || bound < -left / 2) return bound < 0;
    u64 *entry = &table[((me + all) * 0x9e3779b97f4a7c15 >> 32) % ENTRIES];
    int answer = *entry >> 6 & 1, known = (int)(*entry & 63) - 32;
    if (*entry >> 7 == me + all + 1 && (answer ? known >= bound : known <= bound)) return answer;
    answer = 0;
    for (int nth = 0; nth < 7 && !answer; nth++) answer = stone(all, nth) && !beats(me ^ all, all | stone(all, nth), -bound - 1);
    *entry = (me + all + 1) << 7 | answer << 6 | (bound + 32);
    return answer;
}

static u32 input[1 << 20], answer[1 << 20];

// Returns how many words the answer has.
static size_t work(const char *name, size_t words) {
    if (!strcmp(name, "fib")) return answer[0] = fib(input[0]), 1;
    if (!strcmp(name, "queens")) return answer[0] = queens(~0u << input[0], 0, 0), 1;
    if (!strcmp(name, "mandelbrot")) {
        for (u32 q = 0; q < 4; q++) square(answer, q % 2 * WIDTH / 2, q / 2 * WIDTH / 2, WIDTH / 2);
        return WIDTH * WIDTH;
    }
    if (!strcmp(name, "clique")) {
        u32 others[4];
        offsets = input + 1, targets = offsets + input[0] + 1;
        for (u32 vertex = 0; vertex < input[0]; vertex++) answer[0] += cliques(others, 0, arc_to(vertex, vertex), offsets[vertex + 1]);
        return 1;
    }
    if (!strcmp(name, "barnes_hut")) {
        Body *copy = memcpy(malloc(4 * words), input, 4 * words);
        bodies = copy;
        for (u32 i = 0; i < words / 4; i++) order[i] = i;
        u32 root = build(0, words / 4, (Box){{-8, -8, -8}, {8, 8, 8}});
        for (u32 i = 0; i < words / 4; i++) {
            Body sum = force(root, bodies[order[i]]);
            memcpy(answer + 4 * order[i], &sum, sizeof sum);
        }
        return words;
    }
    if (!strcmp(name, "connect4")) {
        u64 position[2];
        memcpy(position, input, sizeof position);
        int score = -32;
        for (int step = 32; step; step /= 2) score += step * beats(position[0], position[1], score + step - 1);
        return answer[0] = score, answer[1] = visited, 2;
    }
    if (strcmp(name, "sudoku")) exit(2);
    Board board;
    memcpy(&board, input, sizeof board);
    return answer[0] = sudoku(board), 1;
}

static uint64_t now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000ull + time.tv_nsec;
}

int main(int count, char **arguments) {
    FILE *file = count == 3 ? fopen(arguments[2], "rb") : NULL;
    if (!file) return 2;
    size_t words = fread(input, 4, sizeof input / 4, file);
    // So that no page is first touched while the clock runs.
    memset(answer, 0, sizeof answer), memset(nodes, 0, sizeof nodes), memset(order, 0, sizeof order);
    memset(table, 0, sizeof table);
    uint64_t started = now();
    words = work(arguments[1], words);
    uint64_t elapsed = now() - started;
    return fwrite(&elapsed, 8, 1, stdout) != 1 || fwrite(answer, 4, words, stdout) != words;
}
