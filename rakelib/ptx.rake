# frozen_string_literal: true

namespace :ptx do
  script = ["-Ilib", "test/ptx/differential/main.rb"]

  desc "Record a GPU's answers for the CPU device's differential test"
  task(:record) { ruby(*script, "record") }

  desc "Run every PTX form on a GPU and on the CPU device, and show the cases that differ"
  task(:diff) { ruby(*script, "diff") }
end
