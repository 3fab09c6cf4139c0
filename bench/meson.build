subdir('peers')
if get_option('apps')
  subdir('features')
endif
subdir('tirpc-adapter')
