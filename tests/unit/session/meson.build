test('rotation', executable('test_rotation', 'test_rotation.c', dependencies: [session, cmocka]), suite: 'session')
