# frozen_string_literal: true

require_relative "index_helper"

# Active Job changes core classes and warns as it loads, so each of these runs in a process of its own.
class MadisonBatchTest < Minitest::Test
  include IndexHelper

  def setup
    skip "needs Active Job, which bin/setup installs for Debian's Ruby" unless gem?("active_job")
    @dir = Dir.mktmpdir("madison")
    copies = Array.new(70) { ["copy#{_1}", { name: "w7 w8" }] }.to_h
    # Whatever the random records are, the narrowest filter below leaves a group.
    twins = Array.new(2) { ["twin#{_1}", { name: "w5 w9", city: "w2", kind: 2 }] }.to_h
    index_of(records(300).merge(copies, twins)).save("#{@dir}/saved")
  end

  def teardown = @dir && FileUtils.remove_entry(@dir)

  def test_merged_results_equal_a_single_process
    assert_equal ["true"] * 9, program(<<~RUBY).split
      [[1, nil], [7, { kind: [0, 1] }], [9999, { kind: 2, city: "w2" }]].each do |bands, where|
        { top_k: { k: 4, where: }, pairs: { min_score: 0.6, where: }, groups: { min_score: 0.8, where: } }.each do |task, options|
          batch = Madison::Batch.public_send(task, "saved", folder: "\#{task}\#{bands}", bands:, **options)
          expected = index.public_send(task, **options).to_a
          p batch.enqueue.wait.result.to_a == expected && expected.any?
        end
      end
    RUBY
  end

  def test_a_batch_resumes_and_its_jobs_can_be_repeated
    assert_equal <<~TEXT, program(<<~RUBY).gsub(%r{#{@dir}/out(/\h+)?}, "")
      [[2, 4], [1, 3]]
      2 of 4 bands are not finished; call wait, and if a worker has died, call enqueue again
      2 of 4 bands are not finished after 0 seconds; if a worker has died, call enqueue again
      -2.band was damaged, and has been removed; call enqueue to run that band again
      true
       holds a batch of another search, or of other records; use another folder, delete that one, or resume it with Madison::Batch.open
      true
    TEXT
      def refusal = yield rescue puts($!.message)
      plan = -> { Madison::Batch.top_k("saved", folder: "out", k: 2, bands: 4) }
      expected = index.top_k(k: 2)
      plan.call.run(0).run(2).run(2)
      batch = plan.call
      p [batch.progress, batch.pending]
      refusal { batch.result }
      refusal { batch.wait(timeout: 0) }
      File.truncate(Dir["out/*-2.band"].first, 50)
      refusal { batch.enqueue.result }
      p batch.enqueue.result == expected
      Madison::Index.update("saved") { _1.delete(0) }
      refusal { plan.call }
      p Madison::Batch.open("out").result == expected
    RUBY
  end

  def test_sidekiq_workers_finish_a_batch_after_one_is_killed
    skip "needs Sidekiq and Redis" unless gem?("sidekiq") && system("redis-server", "-v", out: File::NULL)
    File.write("#{@dir}/worker.rb", <<~RUBY)
      require "madison/batch"
      ActiveJob::Base.queue_adapter = :sidekiq
      Madison::Batch::Job.before_perform { |job| File.write("stuck", "") && sleep if ENV["STICK"] && job.arguments[1] == 3 }
    RUBY
    assert_equal "[3] true", program(<<~RUBY)
      ENV["REDIS_URL"] = "unix://\#{Dir.pwd}/redis.sock"
      ENV["RUBYLIB"] = #{File.join(ROOT, "lib").dump}
      children = [spawn(*%w[redis-server --port 0 --unixsocket redis.sock], out: File::NULL)]
      at_exit { children.each { Process.kill(:KILL, _1) } }
      sidekiq = 'require "sidekiq/cli"; Sidekiq::CLI.instance.tap(&:parse).run'
      worker = ->(env) { spawn(env, RbConfig.ruby, "-e", sidekiq, "--", *%w[-r ./worker.rb -c 1], out: File::NULL) }
      Timeout.timeout(120) do
        sleep 0.05 until File.exist?("redis.sock")
        require "./worker"
        batch = Madison::Batch.groups("saved", folder: "out", min_score: 0.8, bands: 12).enqueue
        children << worker.call("STICK" => "1")
        sleep 0.05 until File.exist?("stuck")
        Process.kill(:KILL, children.last)
        2.times { children << worker.call({}) }
        batch.wait { |done, total| break if done == total - 1 }
        print batch.pending, " ", Madison::Batch.open("out").enqueue.wait.result == index.groups(min_score: 0.8)
      end
    RUBY
  end

  private

  def gem?(name) = run_ruby("-e", "require '#{name}'").last.success?

  def program(code)
    out, err, status = run_ruby("-W0", "-e", <<~RUBY, "-e", code, chdir: @dir)
      require "madison/batch"
      require "timeout"
      ActiveJob::Base.logger = Logger.new(nil)
      ActiveJob::Base.queue_adapter = :inline
      index = Madison::Index.load("saved")
    RUBY
    assert_predicate status, :success?, out + err
    out
  end
end
