suites += {
  'library/branches/shared': declare_dependency(link_with: libtrace2prof),
  'library/export': etm,
  'library/inputs/counts': [],
  'library/inputs/ranges': [],
  'library/library': declare_dependency(link_with: libtrace2prof),
  'library/output/depfile': [],
  'library/output/directory': [],
  'library/output/draft': etm,
  'library/output/overwrite': etm,
  'library/report/report': etm,
  'library/stack_recordings': [],
  'library/whole': [],
}
