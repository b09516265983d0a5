/* Written by scripts/generate-layouts. */
/* 2.7.0 */
{.fixed = {
    .version=0x02070000, .eval_style=EVAL_UNMARKED, .line_format=LINES_LNOTAB_UNSIGNED, .dict_style=DICT_TABLE,
    .interp_next=0, .interp_threads=8, .interp_modules=16, .tstate_next=0, .tstate_interp=8, .tstate_pthread=144,
    .tstate_frame=16, .frame_previous=24, .frame_code=32, .frame_instruction=120, .frame_line=124, .code_name=88,
    .code_file=80, .code_lines=104, .code_first_line=96, .object_type=8, .object_size=16, .type_name=24,
    .type_flags=168, .type_base=256, .type_dict_offset=288, .bytes_data=36, .dict_mask=32, .dict_keys=40,
    .object_body=16, .integer_digits=24, .wide_string_data=24, .tuple_items=24, .list_items=24, .set_mask=32,
    .set_table=40, .set_entry_key=8, .frame_globals=48, .frame_locals=376, .code_flags=28, .code_argument_count=16,
    .code_local_names=56, .code_cell_names=72, .code_free_names=64, .tstate_profile=40, .tstate_trace=48,
    .tstate_tracing=28, .tstate_use_tracing=32, .type_methods=232
}},
/* 3.5.0 */
{.fixed = {
    .version=0x03050000, .eval_style=EVAL_UNMARKED, .line_format=LINES_LNOTAB_UNSIGNED, .dict_style=DICT_SPARSE,
    .interp_next=0, .interp_threads=8, .interp_modules=16, .tstate_next=8, .tstate_interp=16, .tstate_pthread=152,
    .tstate_frame=24, .frame_previous=24, .frame_code=32, .frame_instruction=120, .frame_executing=132, .frame_line=124,
    .executing_value=1, .code_name=104, .code_file=96, .code_lines=120, .code_first_line=112, .object_type=8,
    .object_size=16, .type_name=24, .type_flags=168, .type_base=256, .type_dict_offset=288, .bytes_data=32,
    .string_length=16, .string_state=32, .string_kind_bit=2, .string_ascii_data=48, .string_compact_data=72,
    .dict_keys=24, .dict_values=32, .keys_count=8, .keys_indices=32, .object_body=16, .integer_digits=24,
    .tuple_items=24, .list_items=24, .set_mask=32, .set_table=40, .set_entry_key=0, .frame_globals=48,
    .frame_locals=376, .code_flags=32, .code_argument_count=16, .code_keyword_count=20, .code_local_names=64,
    .code_cell_names=80, .code_free_names=72, .tstate_profile=48, .tstate_trace=56, .tstate_tracing=40,
    .tstate_use_tracing=44, .type_methods=232
}},
/* 3.6.0 */
{.fixed = {
    .version=0x03060000, .eval_style=EVAL_UNMARKED, .line_format=LINES_LNOTAB, .dict_style=DICT_COMPACT, .interp_next=0,
    .interp_threads=8, .interp_modules=16, .tstate_next=8, .tstate_interp=16, .tstate_pthread=152, .tstate_frame=24,
    .frame_previous=24, .frame_code=32, .frame_instruction=120, .frame_executing=132, .frame_line=124,
    .executing_value=1, .code_name=104, .code_file=96, .code_lines=112, .code_first_line=36, .object_type=8,
    .object_size=16, .type_name=24, .type_flags=168, .type_base=256, .type_dict_offset=288, .bytes_data=32,
    .string_length=16, .string_state=32, .string_kind_bit=2, .string_ascii_data=48, .string_compact_data=72,
    .dict_keys=32, .dict_values=40, .keys_count=32, .keys_indices=40, .object_body=16, .integer_digits=24,
    .tuple_items=24, .list_items=24, .set_mask=32, .set_table=40, .set_entry_key=0, .frame_globals=48,
    .frame_locals=376, .code_flags=32, .code_argument_count=16, .code_keyword_count=20, .code_local_names=64,
    .code_cell_names=80, .code_free_names=72, .tstate_profile=48, .tstate_trace=56, .tstate_tracing=40,
    .tstate_use_tracing=44, .interp_evaluator=112, .type_methods=232
}},
/* 3.7.0 */
{.fixed = {
    .version=0x03070000, .eval_style=EVAL_UNMARKED, .line_format=LINES_LNOTAB, .dict_style=DICT_COMPACT,
    .runtime_interpreters=24, .runtime_gil=1176, .runtime_gil_holder=1392, .runtime_gc=312, .interp_next=0,
    .interp_threads=8, .interp_modules=40, .gil_size=208, .gc_collecting=232, .tstate_next=8, .tstate_interp=16,
    .tstate_pthread=176, .tstate_frame=24, .frame_previous=24, .frame_code=32, .frame_instruction=104,
    .frame_executing=116, .frame_line=108, .executing_value=1, .code_name=104, .code_file=96, .code_lines=112,
    .code_first_line=36, .object_type=8, .object_size=16, .type_name=24, .type_flags=168, .type_base=256,
    .type_dict_offset=288, .bytes_data=32, .string_length=16, .string_state=32, .string_kind_bit=2,
    .string_ascii_data=48, .string_compact_data=72, .dict_keys=32, .dict_values=40, .keys_count=32, .keys_indices=40,
    .object_body=16, .integer_digits=24, .tuple_items=24, .list_items=24, .set_mask=32, .set_table=40, .set_entry_key=0,
    .frame_globals=48, .frame_locals=360, .code_flags=32, .code_argument_count=16, .code_keyword_count=20,
    .code_local_names=64, .code_cell_names=80, .code_free_names=72, .tstate_profile=56, .tstate_trace=64,
    .tstate_tracing=44, .tstate_use_tracing=48, .interp_evaluator=464, .type_methods=232
}},
/* 3.7.4 */
{.fixed = {
    .version=0x03070400, .eval_style=EVAL_UNMARKED, .line_format=LINES_LNOTAB, .dict_style=DICT_COMPACT,
    .runtime_interpreters=24, .runtime_gil=1264, .runtime_gil_holder=1480, .runtime_gc=320, .interp_next=0,
    .interp_threads=8, .interp_modules=40, .gil_size=208, .gc_collecting=312, .tstate_next=8, .tstate_interp=16,
    .tstate_pthread=176, .tstate_frame=24, .frame_previous=24, .frame_code=32, .frame_instruction=104,
    .frame_executing=116, .frame_line=108, .executing_value=1, .code_name=104, .code_file=96, .code_lines=112,
    .code_first_line=36, .object_type=8, .object_size=16, .type_name=24, .type_flags=168, .type_base=256,
    .type_dict_offset=288, .bytes_data=32, .string_length=16, .string_state=32, .string_kind_bit=2,
    .string_ascii_data=48, .string_compact_data=72, .dict_keys=32, .dict_values=40, .keys_count=32, .keys_indices=40,
    .object_body=16, .integer_digits=24, .tuple_items=24, .list_items=24, .set_mask=32, .set_table=40, .set_entry_key=0,
    .frame_globals=48, .frame_locals=360, .code_flags=32, .code_argument_count=16, .code_keyword_count=20,
    .code_local_names=64, .code_cell_names=80, .code_free_names=72, .tstate_profile=56, .tstate_trace=64,
    .tstate_tracing=44, .tstate_use_tracing=48, .interp_evaluator=464, .type_methods=232
}},
/* 3.8.0 */
{.fixed = {
    .version=0x03080000, .eval_style=EVAL_UNMARKED, .line_format=LINES_LNOTAB, .dict_style=DICT_COMPACT,
    .runtime_interpreters=32, .runtime_gil=1152, .runtime_gil_holder=1368, .runtime_gc=344, .interp_next=0,
    .interp_threads=8, .interp_modules=56, .gil_size=208, .gc_collecting=200, .tstate_next=8, .tstate_interp=16,
    .tstate_pthread=176, .tstate_frame=24, .frame_previous=24, .frame_code=32, .frame_instruction=104,
    .frame_executing=116, .frame_line=108, .executing_value=1, .code_name=112, .code_file=104, .code_lines=120,
    .code_first_line=40, .object_type=8, .object_size=16, .type_name=24, .type_flags=168, .type_basic_size=32,
    .type_base=256, .type_dict_offset=288, .bytes_data=32, .string_length=16, .string_state=32, .string_kind_bit=2,
    .string_ascii_data=48, .string_compact_data=72, .dict_keys=32, .dict_values=40, .keys_count=32, .keys_indices=40,
    .object_body=16, .integer_digits=24, .tuple_items=24, .list_items=24, .set_mask=32, .set_table=40, .set_entry_key=0,
    .frame_globals=48, .frame_locals=360, .code_flags=36, .code_argument_count=16, .code_keyword_count=24,
    .code_local_names=72, .code_cell_names=88, .code_free_names=80, .generator_frame=16, .generator_state=24,
    .state_running=1, .await_style=AWAIT_BY_OPCODE, .await_opcode=72, .await_slot=1, .code_instructions=48,
    .frame_stack_top=72, .tstate_profile=56, .tstate_trace=64, .tstate_tracing=44, .tstate_use_tracing=48,
    .interp_evaluator=568, .type_methods=232
}},
/* 3.9.0 */
{.fixed = {
    .version=0x03090000, .eval_style=EVAL_UNMARKED, .line_format=LINES_LNOTAB, .dict_style=DICT_COMPACT,
    .runtime_interpreters=32, .runtime_gil=352, .runtime_gil_holder=568, .interp_next=0, .interp_threads=8,
    .interp_gc=616, .interp_modules=856, .gil_size=208, .gc_collecting=200, .tstate_next=8, .tstate_interp=16,
    .tstate_pthread=176, .tstate_frame=24, .frame_previous=24, .frame_code=32, .frame_instruction=104,
    .frame_executing=116, .frame_generator=96, .frame_line=108, .executing_value=1, .code_name=112, .code_file=104,
    .code_lines=120, .code_first_line=40, .object_type=8, .object_size=16, .type_name=24, .type_flags=168,
    .type_basic_size=32, .type_base=256, .type_dict_offset=288, .bytes_data=32, .string_length=16, .string_state=32,
    .string_kind_bit=2, .string_ascii_data=48, .string_compact_data=72, .dict_keys=32, .dict_values=40, .keys_count=32,
    .keys_indices=40, .object_body=16, .integer_digits=24, .tuple_items=24, .list_items=24, .set_mask=32, .set_table=40,
    .set_entry_key=0, .frame_globals=48, .frame_locals=360, .code_flags=36, .code_argument_count=16,
    .code_keyword_count=24, .code_local_names=72, .code_cell_names=88, .code_free_names=80, .generator_frame=16,
    .generator_state=24, .state_running=1, .await_style=AWAIT_BY_OPCODE, .await_opcode=72, .await_slot=1,
    .code_instructions=48, .frame_stack_top=72, .tstate_profile=56, .tstate_trace=64, .tstate_tracing=44,
    .tstate_use_tracing=48, .interp_evaluator=1400, .type_methods=232
}},
/* 3.10.0 */
{.fixed = {
    .version=0x030a0000, .eval_style=EVAL_CFRAME_LIST, .line_format=LINES_RANGES, .dict_style=DICT_COMPACT,
    .runtime_interpreters=32, .runtime_gil=352, .runtime_gil_holder=568, .interp_next=0, .interp_threads=8,
    .interp_gc=616, .interp_modules=856, .gil_size=208, .gc_collecting=200, .tstate_next=8, .tstate_interp=16,
    .tstate_pthread=176, .tstate_frame=24, .tstate_cframe=48, .tstate_root_cframe=264, .cframe_previous=8,
    .frame_previous=24, .frame_code=32, .frame_instruction=96, .frame_executing=80, .frame_generator=88,
    .frame_line=100, .executing_value=-1, .code_name=112, .code_file=104, .code_lines=120, .code_first_line=40,
    .object_type=8, .object_size=16, .type_name=24, .type_flags=168, .type_basic_size=32, .type_base=256,
    .type_dict_offset=288, .bytes_data=32, .string_length=16, .string_state=32, .string_kind_bit=2,
    .string_ascii_data=48, .string_compact_data=72, .dict_keys=32, .dict_values=40, .keys_count=32, .keys_indices=40,
    .object_body=16, .integer_digits=24, .tuple_items=24, .list_items=24, .set_mask=32, .set_table=40, .set_entry_key=0,
    .frame_globals=48, .frame_locals=352, .code_flags=36, .code_argument_count=16, .code_keyword_count=24,
    .code_local_names=72, .code_cell_names=88, .code_free_names=80, .generator_frame=16, .frame_state=108,
    .state_created=-2, .state_yielded=-1, .state_running=0, .await_style=AWAIT_BY_OPCODE, .await_opcode=72,
    .await_slot=1, .code_instructions=48, .frame_stack_base=64, .frame_stack_depth=80, .tstate_profile=56,
    .tstate_trace=64, .tstate_tracing=44, .interp_evaluator=1368, .type_methods=232
}},
/* 3.11.0 */
{.fixed = {
    .version=0x030b0000, .eval_style=EVAL_CFRAME_SERIES, .line_format=LINES_LOCATIONS, .dict_style=DICT_KINDED,
    .values_style=VALUES_POINTER, .runtime_interpreters=40, .runtime_gil=360, .runtime_gil_holder=576, .interp_next=0,
    .interp_threads=16, .interp_gc=648, .interp_modules=888, .gil_size=208, .gc_collecting=200, .tstate_next=8,
    .tstate_interp=16, .tstate_pthread=152, .tstate_tid=160, .tstate_cframe=56, .tstate_root_cframe=336,
    .tstate_datastack_top=304, .tstate_datastack_limit=312, .tstate_datastack_chunk=296, .cframe_previous=16,
    .cframe_frame=8, .frame_previous=48, .frame_code=32, .frame_instruction=56, .frame_owner=69, .frame_object=40,
    .frame_line=40, .parked_opcode=86, .parked_opcode_quick=86, .code_name=128, .code_file=112, .code_lines=136,
    .code_first_line=72, .code_bytecode=184, .code_first_traceable=168, .code_variable_slots=76, .code_stack_slots=68,
    .object_type=8, .object_size=16, .type_name=24, .type_flags=168, .type_basic_size=32, .type_base=256,
    .type_dict_offset=288, .type_shared_keys=872, .bytes_data=32, .string_length=16, .string_state=32,
    .string_kind_bit=2, .string_ascii_data=48, .string_compact_data=72, .dict_keys=32, .dict_values=40, .keys_count=24,
    .keys_indices=32, .values_items=0, .managed_dict=-24, .object_body=16, .integer_digits=24, .tuple_items=24,
    .list_items=24, .set_mask=32, .set_table=40, .set_entry_key=0, .frame_globals=8, .frame_locals=72, .code_flags=48,
    .code_argument_count=56, .code_keyword_count=64, .code_local_names=96, .code_local_kinds=104, .generator_frame=80,
    .generator_state=75, .state_created=-2, .state_yielded=-1, .state_running=0, .await_style=AWAIT_BY_RESUME,
    .await_slot=1, .frame_stack_depth=64, .tstate_profile=64, .tstate_trace=72, .tstate_tracing=44, .type_methods=232
}},
/* 3.12.0 */
{.fixed = {
    .version=0x030c0000, .eval_style=EVAL_CFRAME_SERIES, .line_format=LINES_LOCATIONS, .dict_style=DICT_KINDED,
    .values_style=VALUES_TAGGED, .runtime_interpreters=40, .interp_next=0, .interp_threads=72, .interp_gil=384,
    .interp_gc=112, .interp_modules=944, .gil_size=208, .gil_holder=8, .gil_locked=16, .gc_collecting=200,
    .tstate_next=8, .tstate_interp=16, .tstate_pthread=136, .tstate_tid=144, .tstate_cframe=56, .tstate_root_cframe=272,
    .tstate_datastack_top=240, .tstate_datastack_limit=248, .tstate_datastack_chunk=232, .cframe_previous=8,
    .cframe_frame=0, .frame_previous=8, .frame_code=0, .frame_instruction=56, .frame_owner=70, .frame_shims=1,
    .frame_object=48, .frame_line=40, .parked_opcode=150, .parked_opcode_quick=150, .code_name=128, .code_file=112,
    .code_lines=136, .code_first_line=68, .code_version=92, .code_bytecode=192, .code_first_traceable=176,
    .code_variable_slots=72, .code_stack_slots=64, .object_type=8, .object_size=16, .type_name=24, .type_flags=168,
    .type_basic_size=32, .type_base=256, .type_dict_offset=288, .type_shared_keys=880, .bytes_data=32,
    .string_length=16, .string_state=32, .string_kind_bit=2, .string_ascii_data=40, .string_compact_data=56,
    .dict_keys=32, .dict_values=40, .keys_count=24, .keys_indices=32, .values_items=0, .managed_dict=-24,
    .object_body=16, .integer_digits=24, .integer_tag_bits=3, .tuple_items=24, .list_items=24, .set_mask=32,
    .set_table=40, .set_entry_key=0, .frame_globals=24, .frame_locals=72, .code_flags=48, .code_argument_count=52,
    .code_keyword_count=60, .code_local_names=96, .code_local_kinds=104, .generator_frame=72, .generator_state=67,
    .state_created=-2, .state_yielded=-1, .state_running=0, .await_style=AWAIT_BY_RESUME, .await_slot=1,
    .frame_stack_depth=64, .tstate_profile=64, .tstate_trace=72, .type_methods=232, .builtin_vectorcall=48
}},
/* 3.13.0 */
{.fixed = {
    .version=0x030d0000, .eval_style=EVAL_SHIM_SERIES, .line_format=LINES_LOCATIONS, .dict_style=DICT_KINDED,
    .values_style=VALUES_INLINE, .gil_size=208, .gil_holder=8, .gil_locked=16, .frame_shims=1, .frame_object=48,
    .frame_line=40, .parked_opcode=149, .parked_opcode_quick=207, .parked_argument_bits=2, .code_executors=152,
    .code_version=92, .code_first_traceable=184, .type_basic_size=32, .type_base=256, .type_dict_offset=288,
    .type_shared_keys=880, .string_kind_bit=2, .string_compact_data=56, .keys_count=24, .keys_indices=32,
    .values_items=8, .managed_dict=-24, .integer_tag_bits=3, .set_mask=32, .set_table=40, .set_entry_key=0,
    .frame_globals=24, .code_flags=48, .code_keyword_count=60, .generator_frame=72, .generator_state=67,
    .state_created=-3, .state_yielded=-2, .state_running=0, .await_style=AWAIT_BY_STATE, .await_slot=1,
    .frame_stack_depth=64, .tstate_profile=80, .tstate_trace=88, .type_methods=232, .builtin_vectorcall=48,
    .tstate_tid=160, .frame_owner=70, .code_bytecode=200, .type_flags=168, .string_ascii_data=40
}, .published = {
    .runtime_interpreters=40, .interp_next=64, .interp_threads=72, .interp_gil=112, .interp_gc=80, .interp_modules=88,
    .gc_collecting=576, .tstate_next=168, .tstate_interp=176, .tstate_pthread=192, .tstate_tid=200, .tstate_frame=184,
    .frame_previous=232, .frame_code=240, .frame_instruction=248, .frame_owner=264, .code_name=296, .code_file=280,
    .code_lines=304, .code_first_line=312, .code_bytecode=344, .object_type=360, .object_size=520, .type_name=376,
    .type_flags=392, .bytes_data=528, .string_length=552, .string_state=544, .string_ascii_data=560, .dict_keys=456,
    .dict_values=464, .object_body=352, .integer_digits=504, .tuple_items=408, .list_items=432, .frame_locals=256,
    .code_argument_count=320, .code_local_names=328, .code_local_kinds=336
}},
/* 3.13.0t */
{.fixed = {
    .version=0x030d0000, .eval_style=EVAL_SHIM_SERIES, .line_format=LINES_LOCATIONS, .dict_style=DICT_KINDED,
    .values_style=VALUES_INLINE, .gil_size=216, .gil_holder=16, .gil_locked=24, .frame_shims=1, .frame_object=48,
    .frame_line=56, .parked_opcode=149, .parked_opcode_quick=207, .parked_argument_bits=2, .code_executors=168,
    .code_version=108, .code_first_traceable=200, .type_basic_size=48, .type_base=272, .type_dict_offset=304,
    .type_shared_keys=896, .string_kind_bit=2, .string_compact_data=72, .keys_count=24, .keys_indices=32,
    .values_items=8, .managed_dict=-8, .integer_tag_bits=3, .set_mask=48, .set_table=56, .set_entry_key=0,
    .frame_globals=24, .code_flags=64, .code_keyword_count=76, .generator_frame=88, .generator_state=83,
    .state_created=-3, .state_yielded=-2, .state_running=0, .await_style=AWAIT_BY_STATE, .await_slot=1,
    .frame_stack_depth=64, .tstate_profile=80, .tstate_trace=88, .type_methods=248, .builtin_vectorcall=64,
    .free_threaded=1, .tstate_attached=40, .runtime_main_interp=640, .runtime_main_tstate=664, .interp_finalizing=7320,
    .interp_tstates_made=7336, .tstate_tid=160, .frame_owner=70, .code_bytecode=216, .type_flags=184,
    .string_ascii_data=56
}, .published = {
    .runtime_interpreters=40, .interp_next=64, .interp_threads=72, .interp_gil=112, .interp_gc=80, .interp_modules=88,
    .gc_collecting=576, .tstate_next=168, .tstate_interp=176, .tstate_pthread=192, .tstate_tid=200, .tstate_frame=184,
    .frame_previous=232, .frame_code=240, .frame_instruction=248, .frame_owner=264, .code_name=296, .code_file=280,
    .code_lines=304, .code_first_line=312, .code_bytecode=344, .object_type=360, .object_size=520, .type_name=376,
    .type_flags=392, .bytes_data=528, .string_length=552, .string_state=544, .string_ascii_data=560, .dict_keys=456,
    .dict_values=464, .object_body=352, .integer_digits=504, .tuple_items=408, .list_items=432, .frame_locals=256,
    .code_argument_count=320, .code_local_names=328, .code_local_kinds=336
}},
/* 3.14.0 */
{.fixed = {
    .version=0x030e0000, .eval_style=EVAL_SHIM_SERIES, .line_format=LINES_LOCATIONS, .dict_style=DICT_KINDED,
    .values_style=VALUES_INLINE, .gil_size=208, .gil_holder=8, .gil_locked=16, .tstate_executor=272, .frame_shims=1,
    .frame_object=48, .frame_line=40, .parked_opcode=128, .parked_opcode_quick=196, .parked_argument_bits=2,
    .code_version=92, .code_first_traceable=192, .type_basic_size=32, .type_base=256, .type_dict_offset=288,
    .type_shared_keys=880, .string_kind_bit=2, .string_compact_data=56, .keys_count=24, .keys_indices=32,
    .values_items=8, .managed_dict=-24, .integer_tag_bits=3, .set_entry_key=0, .frame_globals=24, .code_flags=48,
    .code_keyword_count=60, .state_created=-3, .state_yielded=-2, .state_running=0, .await_style=AWAIT_BY_STATE,
    .await_slot=1, .tstate_profile=80, .tstate_trace=88, .type_methods=232, .builtin_vectorcall=48, .tstate_tid=160,
    .frame_owner=74, .code_bytecode=208, .type_flags=168, .string_ascii_data=40
}, .published = {
    .runtime_interpreters=40, .interp_next=64, .interp_threads=72, .interp_gil=120, .interp_gc=88, .interp_modules=96,
    .gc_collecting=656, .tstate_next=192, .tstate_interp=200, .tstate_pthread=216, .tstate_tid=224, .tstate_frame=208,
    .frame_previous=256, .frame_code=264, .frame_instruction=272, .frame_owner=288, .code_name=336, .code_file=320,
    .code_lines=344, .code_first_line=352, .code_bytecode=384, .object_type=408, .object_size=600, .type_name=424,
    .type_flags=440, .bytes_data=608, .string_length=632, .string_state=624, .string_ascii_data=640, .dict_keys=536,
    .dict_values=544, .object_body=400, .integer_digits=584, .tuple_items=456, .list_items=480, .set_mask=520,
    .set_table=512, .frame_locals=280, .code_argument_count=360, .code_local_names=368, .code_local_kinds=376,
    .generator_frame=680, .generator_state=688, .frame_stack_top=296, .interp_size=48
}},
/* 3.14.0t */
{.fixed = {
    .version=0x030e0000, .eval_style=EVAL_SHIM_SERIES, .line_format=LINES_LOCATIONS, .dict_style=DICT_KINDED,
    .values_style=VALUES_INLINE, .gil_size=216, .gil_holder=16, .gil_locked=24, .tstate_executor=272, .frame_shims=1,
    .frame_object=48, .frame_line=56, .parked_opcode=128, .parked_opcode_quick=196, .parked_argument_bits=2,
    .code_version=108, .code_first_traceable=208, .type_basic_size=48, .type_base=272, .type_dict_offset=304,
    .type_shared_keys=896, .string_kind_bit=8, .string_compact_data=72, .keys_count=24, .keys_indices=32,
    .values_items=8, .managed_dict=-8, .integer_tag_bits=3, .set_entry_key=0, .frame_globals=24, .code_flags=64,
    .code_keyword_count=76, .state_created=-3, .state_yielded=-2, .state_running=0, .await_style=AWAIT_BY_STATE,
    .await_slot=1, .tstate_profile=80, .tstate_trace=88, .type_methods=248, .builtin_vectorcall=64, .free_threaded=1,
    .tstate_attached=44, .runtime_main_interp=816, .runtime_main_tstate=840, .interp_finalizing=7320, .tstate_tid=160,
    .frame_owner=78, .code_bytecode=232, .type_flags=184, .string_ascii_data=56
}, .published = {
    .runtime_interpreters=40, .interp_next=64, .interp_threads=72, .interp_gil=120, .interp_gc=88, .interp_modules=96,
    .gc_collecting=656, .tstate_next=192, .tstate_interp=200, .tstate_pthread=216, .tstate_tid=224, .tstate_frame=208,
    .frame_previous=256, .frame_code=264, .frame_instruction=272, .frame_owner=288, .code_name=336, .code_file=320,
    .code_lines=344, .code_first_line=352, .code_bytecode=384, .object_type=408, .object_size=600, .type_name=424,
    .type_flags=440, .bytes_data=608, .string_length=632, .string_state=624, .string_ascii_data=640, .dict_keys=536,
    .dict_values=544, .object_body=400, .integer_digits=584, .tuple_items=456, .list_items=480, .set_mask=520,
    .set_table=512, .frame_locals=280, .code_argument_count=360, .code_local_names=368, .code_local_kinds=376,
    .generator_frame=680, .generator_state=688, .frame_stack_top=296, .interp_size=48, .frame_bytecode_copy=304,
    .code_bytecode_copies=392
}},
/* 3.15.0 */
{.fixed = {
    .version=0x030f0000, .eval_style=EVAL_SHIM_SERIES, .line_format=LINES_LOCATIONS, .dict_style=DICT_KINDED,
    .values_style=VALUES_INLINE, .gil_size=208, .gil_holder=8, .gil_locked=16, .tstate_executor=304, .frame_shims=1,
    .frame_object=48, .frame_line=40, .parked_opcode=128, .parked_opcode_quick=200, .parked_argument_bits=2,
    .code_version=92, .code_first_traceable=192, .type_base=256, .string_kind_bit=2, .keys_count=24, .keys_indices=32,
    .values_items=8, .managed_dict=-24, .integer_tag_bits=3, .set_entry_key=0, .frame_globals=24, .code_flags=48,
    .code_keyword_count=60, .state_created=0, .state_yielded=1, .state_running=4, .await_style=AWAIT_BY_STATE,
    .await_slot=2, .tstate_profile=104, .tstate_trace=112, .type_methods=232, .builtin_vectorcall=48, .tstate_tid=184,
    .frame_owner=74, .code_bytecode=208, .type_flags=168, .string_ascii_data=40
}, .published = {
    .runtime_interpreters=40, .interp_next=64, .interp_threads=72, .interp_gil=120, .interp_gc=88, .interp_modules=96,
    .gc_collecting=760, .tstate_next=192, .tstate_interp=200, .tstate_pthread=240, .tstate_tid=248, .tstate_frame=208,
    .frame_previous=320, .frame_code=328, .frame_instruction=336, .frame_owner=352, .code_name=400, .code_file=384,
    .code_lines=408, .code_first_line=416, .code_bytecode=448, .object_type=472, .object_size=696, .type_name=488,
    .type_flags=504, .type_basic_size=512, .type_dict_offset=520, .type_shared_keys=536, .bytes_data=704,
    .string_length=728, .string_state=720, .string_ascii_data=736, .string_compact_data=744, .dict_keys=632,
    .dict_values=640, .object_body=464, .integer_digits=680, .tuple_items=552, .list_items=576, .set_mask=616,
    .set_table=608, .frame_locals=344, .code_argument_count=424, .code_local_names=432, .code_local_kinds=440,
    .generator_frame=808, .generator_state=816, .frame_stack_top=360, .interp_size=48
}},
/* 3.15.0t */
{.fixed = {
    .version=0x030f0000, .eval_style=EVAL_SHIM_SERIES, .line_format=LINES_LOCATIONS, .dict_style=DICT_KINDED,
    .values_style=VALUES_INLINE, .gil_size=216, .gil_holder=16, .gil_locked=24, .tstate_executor=304, .frame_shims=1,
    .frame_object=48, .frame_line=56, .parked_opcode=128, .parked_opcode_quick=200, .parked_argument_bits=2,
    .code_version=108, .code_first_traceable=208, .type_base=272, .string_kind_bit=8, .keys_count=24, .keys_indices=32,
    .values_items=8, .managed_dict=-8, .integer_tag_bits=3, .set_entry_key=0, .frame_globals=24, .code_flags=64,
    .code_keyword_count=76, .state_created=0, .state_yielded=1, .state_running=4, .await_style=AWAIT_BY_STATE,
    .await_slot=2, .tstate_profile=104, .tstate_trace=112, .type_methods=248, .builtin_vectorcall=64, .free_threaded=1,
    .tstate_attached=48, .runtime_main_interp=944, .runtime_main_tstate=968, .interp_finalizing=7312, .tstate_tid=184,
    .frame_owner=78, .code_bytecode=232, .type_flags=184, .string_ascii_data=56
}, .published = {
    .runtime_interpreters=40, .interp_next=64, .interp_threads=72, .interp_gil=120, .interp_gc=88, .interp_modules=96,
    .gc_collecting=760, .tstate_next=192, .tstate_interp=200, .tstate_pthread=240, .tstate_tid=248, .tstate_frame=208,
    .frame_previous=320, .frame_code=328, .frame_instruction=336, .frame_owner=352, .code_name=400, .code_file=384,
    .code_lines=408, .code_first_line=416, .code_bytecode=448, .object_type=472, .object_size=696, .type_name=488,
    .type_flags=504, .type_basic_size=512, .type_dict_offset=520, .type_shared_keys=536, .bytes_data=704,
    .string_length=728, .string_state=720, .string_ascii_data=736, .string_compact_data=744, .dict_keys=632,
    .dict_values=640, .object_body=464, .integer_digits=680, .tuple_items=552, .list_items=576, .set_mask=616,
    .set_table=608, .frame_locals=344, .code_argument_count=424, .code_local_names=432, .code_local_kinds=440,
    .generator_frame=808, .generator_state=816, .frame_stack_top=360, .interp_size=48, .frame_bytecode_copy=368,
    .code_bytecode_copies=456
}},
