#include "source/formula.h"

#define CLSPEC_TERM_STEPS 64 /* No term is longer. */

typedef struct {
    uint32_t id[3];
    const uint32_t *size;
    clspec_leaf_reader read;
    const void *launch;
} clspec_work_item;

/* The operators are in the order of OPERATORS in clspec/overruns/terms.py. */
static int64_t clspec_operate(uint32_t operation, int64_t a, int64_t b)
{
    switch (operation) {
    case 0:
        return a + b;
    case 1:
        return a - b;
    case 2:
        return a * b;
    case 3:
        return b ? a / b : -1;
    case 4:
        return b ? a % b : -1;
    case 5:
        return b < 31 ? a << b : -1;
    case 6:
        return b < 31 ? a >> b : -1;
    case 7:
        return a & b;
    case 8:
        return a | b;
    case 9:
        return a ^ b;
    case 10:
        return a < b;
    case 11:
        return a <= b;
    case 12:
        return a == b;
    case 13:
        return a != b;
    case 14:
        return a < b ? a : b;
    default:
        return a < b ? b : a;
    }
}

static int64_t clspec_leaf_value(uint32_t word, const clspec_work_item *item)
{
    switch (CLSPEC_TERM_CODE(word)) {
    case CLSPEC_TERM_ID:
        return item->id[CLSPEC_TERM_OPERAND(word) % 3];
    case CLSPEC_TERM_SIZE:
        return item->size[CLSPEC_TERM_OPERAND(word) % 3];
    case CLSPEC_TERM_MACRO:
        return -1;
    default:
        return item->read(item->launch, word);
    }
}

/* -1 if the term has no value. */
static int64_t clspec_term_value(const uint32_t *term, const clspec_work_item *item)
{
    int64_t stack[CLSPEC_TERM_STEPS], value = -1;
    size_t depth = 0;
    for (uint32_t i = 1; i <= term[0] && depth < CLSPEC_TERM_STEPS; i++) {
        uint32_t word = term[i], code = CLSPEC_TERM_CODE(word);
        if (!(word & CLSPEC_TERM_CODED)) {
            value = word;
        } else if (code < CLSPEC_TERM_FIRST_OPERATOR) {
            value = clspec_leaf_value(word, item);
        } else if (depth >= 2) {
            depth -= 2;
            value = clspec_operate(code - CLSPEC_TERM_FIRST_OPERATOR, stack[depth], stack[depth + 1]);
        }
        if (value < 0 || value >= (int64_t)CLSPEC_TERM_CODED)
            return -1;
        stack[depth++] = value;
    }
    return value;
}

static const uint32_t *clspec_after_term(const uint32_t *term)
{
    return term + 1 + term[0];
}

static int clspec_term_follows_data(const uint32_t *term)
{
    for (uint32_t i = 1; i <= term[0]; i++)
        if (term[i] & CLSPEC_TERM_CODED && CLSPEC_TERM_CODE(term[i]) >= CLSPEC_TERM_GLOBAL &&
            CLSPEC_TERM_CODE(term[i]) <= CLSPEC_TERM_ARGUMENT)
            return 1;
    return 0;
}

const uint32_t *clspec_after_access(const uint32_t *access)
{
    const uint32_t *term = access + 2;
    for (uint32_t i = 0; i < access[1]; i++)
        term = clspec_after_term(term);
    return term;
}

/* For an item whose index is past the room: whether it gets to the access. */
static clspec_verdict clspec_judge_path(const uint32_t *condition, uint32_t count, const clspec_work_item *item)
{
    clspec_verdict verdict = CLSPEC_OVERRUNS;
    for (; count--; condition = clspec_after_term(condition))
        if (clspec_term_value(condition, item) <= 0) {
            if (!clspec_term_follows_data(condition))
                return CLSPEC_FITS;
            verdict = CLSPEC_FITS_HERE;
        }
    return verdict;
}

clspec_verdict clspec_judge_access(const uint32_t *access, const uint32_t size[3], clspec_leaf_reader read,
                                   const void *launch)
{
    const uint32_t *index = access + 2, *room_term = clspec_after_term(index);
    clspec_work_item item = {{0, 0, 0}, NULL, NULL, NULL};
    clspec_verdict worst = CLSPEC_FITS;
    int64_t room;
    item.size = size;
    item.read = read;
    item.launch = launch;
    if ((room = clspec_term_value(room_term, &item)) < 0)
        return CLSPEC_FITS;
    for (item.id[2] = size[2]; item.id[2]--;)
        for (item.id[1] = size[1]; item.id[1]--;)
            for (item.id[0] = size[0]; item.id[0]--;) {
                clspec_verdict verdict = clspec_term_value(index, &item) < room
                                             ? CLSPEC_FITS
                                             : clspec_judge_path(clspec_after_term(room_term), access[1] - 2, &item);
                if (verdict == CLSPEC_OVERRUNS)
                    return verdict;
                if (verdict == CLSPEC_FITS_HERE)
                    worst = CLSPEC_FITS_HERE;
            }
    return worst;
}
