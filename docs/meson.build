doc_dir = get_option('datadir') / 'doc/rpcrdma'
install_subdir(
  '.',
  install_dir: doc_dir, strip_directory: true,
  exclude_directories: 'man', exclude_files: 'meson.build',
)
install_data('../LICENSE', '../README.md', '../CHANGELOG.md', install_dir: doc_dir)
install_subdir('../examples', install_dir: doc_dir / 'examples', strip_directory: true)

generate = [find_program('man/generate'), meson.project_version()]
foreach group, header : public_headers
  custom_target(
    input: header,
    output: (group == 'rpcrdma' ? group : 'rpcrdma_' + group) + '.3',
    command: [generate, 'api', '@INPUT@'],
    capture: true,
    install: true, install_dir: get_option('mandir') / 'man3',
  )
endforeach

if get_option('apps')
  tools = {
    'rpcrdma-bench': rpcrdma_bench, 'rpcrdma-info': rpcrdma_info, 'rpcrdma-nfsd': nfsd,
    'rpcrdma-trace': rpcrdma_trace,
  }
  foreach name, tool : meson.can_run_host_binaries() ? tools : {}
    custom_target(
      input: 'man' / name + '.roff',
      output: name + '.1',
      command: [generate, 'tool', '@INPUT@', tool],
      capture: true,
      install: true, install_dir: get_option('mandir') / 'man1',
    )
  endforeach
endif
