# real.rb [TRACE]: documents a library with RDoc until stopped. See check_traced_samples.py.
require "rdoc/rdoc"
require "tmpdir"

SOURCE = File.join(RbConfig::CONFIG["rubylibdir"], "tempfile.rb")

def work
  Dir.mktmpdir { |folder| RDoc::RDoc.new.document(["--quiet", "--output", "#{folder}/html", SOURCE]) }
end

def trace(path)
  facts = {}
  tracer = TracePoint.new(:call, :b_call, :c_call, :class, :line) do |point|
    inner, outer = caller_locations(1, 2)
    in_c = point.event == :c_call
    callee, site = in_c ? [point.method_id, inner] : [inner.label, outer]
    next unless site

    facts[["call", "#{site.path}:#{site.lineno}", callee]] = true
    facts[["call", site.label, callee]] = true
    facts[["call", callee, site.label]] = true if callee == :eval # its code may throw before any event
  end
  tracer.enable { yield }
  bodies = lambda do |code|
    _, _, _, _, details, label, file = code.to_a
    facts[["body", label, file, *details[:code_location].values_at(0, 2)]] = true
    code.each_child(&bodies)
  end
  $LOADED_FEATURES.grep(/\.rb\z/).each { |file| bodies[RubyVM::InstructionSequence.compile_file(file)] if File.file?(file) }
  File.write(path, facts.keys.map { |fact| "#{fact.join("\t")}\n" }.join)
end

$stdout = File.open(File::NULL, "w") # for RDoc's warnings
2.times { work }
main = ->(count) { count.times { work } }
if ARGV[0]
  trace(ARGV[0]) { main[1] }
else
  STDOUT.syswrite "ready\n"
  main[1 << 40]
end
