suites += {
  'symbolize/binaries': symbolize,
  'symbolize/frames': symbolize,
  'symbolize/frames_shared': symbolize,
  'symbolize/functions': symbolize,
}
