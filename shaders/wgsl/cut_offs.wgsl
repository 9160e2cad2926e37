// Cut-offs. A forked range with `@until` has a scope: three words among the arguments of its waiting closer, which are the link to the
// scope that it is in, its flags, and a cursor. Each task carries a link, which is the address of its scope and the flags that cancel it.
//
// SCOPE_CUT says that a result has satisfied the range's test. SCOPE_DEAD says that a task in it has been cancelled from further
// out, so its result means nothing. A task that is cancelled does not run, and gives zeros. So a subtree unwinds by its own joins,
// which free what it held, and a closer runs only once all its tasks have stopped.
//
// No task may compute with the zeros of one that was cancelled. A task is cancelled only once its own scope has a flag that its link
// names. Its continuation has the same link, and comes after it, so it finds that flag too. A closer whose scope is dead does the same for
// the scope outside. That needs only the coherence of one atomic word, and the order that a join gives.
//
// When a task hears of a cut-off further out is only a matter of speed. Each looks at a few scopes, from where the last left the cursor,
// so it pays the same however deep they nest.
//
// `frames` is made of atomics in a program with cut-offs. All this runs in one lane at a time.
//
// Uses of the other files:
//   state.wgsl: frames

// Per lane: the running task's link, and where it has left its scope's cursor.
var<private> scope: u32;
var<private> cursor: u32;

fn load_scope(link: u32, word: u32) -> u32 {
    return atomicLoad(&frames[link / 4u][word]);
}

fn flag_scope(flag: u32) {
    atomicOr(&frames[scope / 4u][SCOPE_FLAGS], flag);
}

fn is_flagged(link: u32) -> bool {
    return (load_scope(link, SCOPE_FLAGS) & link) != 0u;
}

// Whether a task with this `link` may run. A closer also gives the `flags` of the scope that it closes.
fn enter_scope(link: u32, flags: u32) -> bool {
    scope = link;
    cursor = 0u;
    if link == 0u { return true; }
    if is_flagged(link) { return false; }
    let start = load_scope(link, SCOPE_CURSOR);
    cursor = select(start, load_scope(link, SCOPE_LINK), start == 0u);
    var is_dead = (flags & SCOPE_DEAD) != 0u;
    for (var looks = 0u; looks < SCOPE_LOOKS && cursor != 0u && !is_dead; looks++) {
        is_dead = is_flagged(cursor);
        cursor = load_scope(cursor, SCOPE_LINK);
    }
    if cursor != start { atomicStore(&frames[link / 4u][SCOPE_CURSOR], cursor); }
    if is_dead { flag_scope(SCOPE_DEAD); }
    return !is_dead;
}

// The tasks of a cut-off call the next two.

fn cut_off() {
    flag_scope(SCOPE_CUT);
}

fn scope_cursor() -> u32 {
    return cursor;
}
