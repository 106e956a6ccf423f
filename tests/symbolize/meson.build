suites += {
  'symbolize/binaries': symbolize,
  'symbolize/builds': [],
  'symbolize/debug_files': [],
  'symbolize/diagnosis': [],
  'symbolize/evidence': [],
  'symbolize/frames': symbolize,
  'symbolize/frames_shared': symbolize,
  'symbolize/functions': symbolize,
  'symbolize/line_program': symbolize,
  'symbolize/lists': symbolize,
}
