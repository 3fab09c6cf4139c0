subdir('peers')
subdir('features')
subdir('tirpc-adapter')
