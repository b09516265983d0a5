test('harvest', executable('test_harvest', 'test_harvest.c', dependencies: [calls, cmocka]), suite: 'calls')
