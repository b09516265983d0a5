/* The stacks that the program has been in, with what each has cost since it was last sent to pyprof. */
#pragma once

#include "pyprof/tool.h"
#include "valgrind/core.h"

struct node {
    struct tool_node key;
    struct tool_cost cost;
    struct node *last_child; /* the one asked for last */
};

/* Only tree_clear() frees nodes. Each call of tree_root() makes a new root. */
struct node *tree_root(int32_t tid);
/* Finds or adds a child. With `bounded`, it returns NULL rather than add one to a tree that is full. */
struct node *tree_child(struct node *parent, enum tool_node_kind kind, uint32_t value, bool bounded);

void tree_flush(void);
/* Forgets every node. */
void tree_clear(void);
