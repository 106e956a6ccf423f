suites += {
  'library/diff/diff': [],
  'library/branches/branches': [],
  'library/branches/shared': declare_dependency(link_with: libtrace2prof),
  'library/export/depfile': [],
  'library/export/directory': [],
  'library/export/export': [],
  'library/inputs/counts': [],
  'library/inputs/ranges': [],
  'library/inputs/whole': [],
  'library/library': declare_dependency(link_with: libtrace2prof),
  'library/memory': declare_dependency(link_with: libtrace2prof, dependencies: dependency('libdeflate')),
  'library/report/report': [],
}
