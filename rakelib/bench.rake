# frozen_string_literal: true

desc "Measure the gem and its peers (BENCH=name,name picks among bench/*.rb)"
task bench: :extension do
  scripts = Dir["bench/{#{ENV.fetch("BENCH", "*")}}.rb"].grep_v(/helper/)
  abort "No benchmark matches BENCH=#{ENV.fetch("BENCH", nil)}." if scripts.empty?

  failed = scripts.reject do |script|
    puts "", "## #{script}", ""
    $stdout.flush
    system(RbConfig.ruby, "-Ilib", script)
  end
  abort "Failed: #{failed.join(", ")}" unless failed.empty?
end
