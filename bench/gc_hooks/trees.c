/* Keeps one large binary tree and throws many small ones away, as run.py's scripts do. */
#include <gc.h>

struct tree {
    struct tree *left;
    struct tree *right;
};

static struct tree *grow(int depth)
{
    struct tree *tree = GC_MALLOC(sizeof(*tree));
    if (depth)
        *tree = (struct tree){grow(depth - 1), grow(depth - 1)};
    return tree;
}

int main(void)
{
    GC_INIT();
    struct tree *kept = grow(16);
    for (int i = 0; i < 3000; i++)
        grow(12);
    return !kept->left;
}
