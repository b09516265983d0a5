#include <string.h>

#include "export/formats.h"
#include "fixture.h"

#define AUTO_TREE CLEANUP(call_tree_deinit) struct call_tree

static void assert_children_add_up(const struct call_tree *tree, uint32_t index)
{
    const struct call_node *node = &tree->nodes.items[index], *child = node + 1;
    uint64_t total = node->self;
    for (const char *previous = NULL; child < node + node->size; child += child->size) {
        const char *text = call_tree_label(tree, child)->text;
        assert_true(!previous || strverscmp(previous, text) < 0);
        assert_int_equal(child->parent, index);
        assert_int_equal(child->depth, node->depth + 1);
        assert_int_not_equal(child->total, 0);
        total += child->total;
        previous = text;
    }
    assert_ptr_equal(child, node + node->size);
    assert_int_equal(total, node->total);
}

static void random_trees_are_ordered_and_conserve_weight(void **state)
{
    (void)state;
    for (unsigned seed = 0; seed < FIXTURE_SEEDS; seed++) {
        AUTO_PROFILE profile = fixture_random(seed);
        struct export_options options = fixture_random_options(seed);
        AUTO_TREE tree;
        export_call_tree(&tree, &profile, &options);
        assert_int_equal(tree.nodes.items[CALL_TREE_ROOT].size, tree.nodes.count);
        assert_int_equal(tree.nodes.items[CALL_TREE_ROOT].total, profile_total(&profile, options.weight));
        for (uint32_t index = 0; index < tree.nodes.count; index++) assert_children_add_up(&tree, index);
    }
}

static void a_label_knows_when_it_stands_for_several_files(void **state)
{
    (void)state;
    AUTO_PROFILE profile = fixture_empty();
    struct frame namesake = {.name = "f", .file = "/other/app.py", .short_file = "app.py", .line = 1};
    fixture_sample(&profile, 0, profile_stack(&profile, STACK_EMPTY, profile_frame(&profile, &namesake)), 1);
    fixture_sample(&profile, 0, fixture_call(&profile, STACK_EMPTY, "f", 1), 1);
    fixture_sample(&profile, 0, fixture_call(&profile, STACK_EMPTY, "g", 1), 1);
    fixture_sample(&profile, 0, fixture_call(&profile, STACK_EMPTY, "g", 2), 1);
    AUTO_TREE tree;
    call_tree_init(&tree, &profile, &(struct call_tree_options){.labels.line = LABEL_NO_LINE});
    assert_int_equal(tree.nodes.count, 3);
    assert_true(call_tree_label(&tree, &tree.nodes.items[1])->several_paths);
    assert_false(call_tree_label(&tree, &tree.nodes.items[2])->several_paths);
}

static void a_sample_at_every_depth_of_a_deep_stack_is_kept(void **state)
{
    (void)state;
    AUTO_PROFILE profile = fixture_deep();
    for (uint32_t stack = 1; stack < FIXTURE_DEPTH; stack++) fixture_sample(&profile, 0, stack, 1);
    AUTO_TREE tree;
    call_tree_init(&tree, &profile, &(struct call_tree_options){0});
    assert_int_equal(VEC_LAST(&tree.nodes).depth, FIXTURE_DEPTH);
    assert_int_equal(tree.nodes.items[CALL_TREE_ROOT].total, FIXTURE_DEPTH);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_trees_are_ordered_and_conserve_weight),
        cmocka_unit_test(a_label_knows_when_it_stands_for_several_files),
        cmocka_unit_test(a_sample_at_every_depth_of_a_deep_stack_is_kept),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
