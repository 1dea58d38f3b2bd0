# frozen_string_literal: true

require "active_job"
require "madison"
require "madison/batch/folder"
require "madison/batch/work"

module Madison
  # `top_k`, `pairs` or `groups` of an index, split into Active Job jobs. Each job answers for one band of the records,
  # and writes it to a folder that all the workers share. The merged result is that of a single process.
  #
  # @example
  #   batch = Madison::Batch.groups("customers.madison", folder: "/shared/duplicates", min_score: 0.8)
  #   batch.enqueue
  #   batch.wait { |done, total| puts "#{done} of #{total} bands" }
  #   batch.result # => [["c1", "c4"], ...]
  #
  # @!macro [new] batch_options
  #   @param index [String, Pathname, Index] a saved index, or one in memory; the batch keeps a copy
  #   @param folder [String, Pathname] made if need be. If it holds this batch already, the batch is resumed
  #   @option options [Integer] :bands (one for each 20,000 records) the number of jobs
  #   @option options [Hash] :where only the records with these values take part
  #   @option options [:native, :cuda] :engine (the quicker on each worker)
  #   @option options [Integer] :memory each job's budget in bytes
  #   @return [Batch]
  #   @raise [Error] if the folder holds a batch of another search, or of other records
  class Batch
    BAND_ROWS = 20_000
    private_constant :BAND_ROWS

    # Runs one band. It may be repeated, or run twice at once.
    class Job < ActiveJob::Base
      # @param folder [String]
      # @param number [Integer] the band
      # @return [void]
      def perform(folder, number) = Batch.open(folder).run(number)
    end

    class << self
      # Plans {Index#top_k}.
      #
      # @param k [Integer]
      # @param min_score [Numeric, nil]
      # @macro batch_options
      def top_k(index, folder:, k: 10, min_score: nil, **options)
        search = { task: "top_k", k: Options.integer(:k, k, 0), min_score: Options.optional_min_score(min_score) }
        plan(index, folder, search, **options)
      end

      # Plans {Index#pairs}.
      #
      # @param min_score [Numeric]
      # @macro batch_options
      def pairs(index, folder:, min_score:, **options)
        plan(index, folder, { task: "pairs", min_score: Options.min_score(min_score) }, **options)
      end

      # Plans {Index#groups}.
      #
      # @param min_score [Numeric]
      # @macro batch_options
      def groups(index, folder:, min_score:, **options)
        plan(index, folder, { task: "groups", min_score: Options.min_score(min_score) }, **options)
      end

      # @param folder [String, Pathname] where a batch was planned
      # @return [Batch]
      # @raise [Error] if there is none there
      def open(folder) = new(Folder.new(folder))

      private :new

      private

      def plan(index, path, search, bands: nil, where: nil, engine: nil, memory: nil)
        index = index.is_a?(Index) ? index.dup : Index.load(index)
        bands = bands.nil? ? index.size.fdiv(BAND_ROWS).ceil : Options.integer(:bands, bands, 1)
        Options.cuda(engine, nil)
        settings = { bands: [[bands, index.size].min, 1].max, engine:, memory: Options.memory(memory) }
        search = { **search, **index.__send__(:identity, where) }
        folder = Folder.new(path)
        folder.prepare(index) { search.merge(settings) }
        return new(folder) if folder.plan.slice(*search.keys) == search

        raise Error, "#{folder.path} holds a batch of another search, or of other records; use another folder, " \
                     "delete that one, or resume it with Madison::Batch.open"
      end
    end

    # @api private
    def initialize(folder)
      @folder = folder
      @plan = folder.plan or raise Error, "there is no batch in #{folder.path}; every worker must see that folder"
    end

    # @return [String] the folder's full path
    def folder = @folder.path

    # @return [Integer] the number of bands
    def bands = @plan[:bands]

    # @return [Array<Integer>] the numbers of the bands that are not finished
    def pending = Array.new(bands) { _1 } - @folder.finished(@plan[:id])

    # @return [Array(Integer, Integer)] the bands finished, and their total
    def progress = [bands - pending.size, bands]

    # @return [Boolean] whether every band is finished
    def done? = pending.empty?

    # Queues a job for each band that is not finished. Call it again to resume after jobs have been lost.
    #
    # @param options [Hash] as for Active Job's `set`, such as `queue:`
    # @return [self]
    def enqueue(**options) = tap { pending.each { Job.set(options).perform_later(folder, _1) } }

    # Runs a band in this process, unless it is finished.
    #
    # @param number [Integer] from 0
    # @return [self]
    def run(number)
      raise IndexError, "there is no band #{number} among #{bands}" if Options.integer(:number, number, 0) >= bands

      @folder.write(@plan[:id], number, work.band(number)) unless @folder.finished?(@plan[:id], number)
      self
    end

    # Waits until every band is finished.
    #
    # @param timeout [Numeric, nil] in seconds
    # @yieldparam done [Integer] the bands finished, at first and whenever that changes
    # @yieldparam total [Integer]
    # @return [self]
    # @raise [Error] once the time is up
    def wait(timeout: nil)
      deadline = now + (timeout || Float::INFINITY)
      reported = nil
      loop do
        done, total = progress
        yield done, total if block_given? && done != reported
        return self if (reported = done) == total
        raise Error, "#{unfinished} after #{timeout} seconds; #{RESUME}" if now >= deadline

        sleep 0.1
      end
    end

    # @return [Index::Neighbors, Enumerator, Array<Array>] what the index's `top_k`, `pairs` or `groups` would give
    # @raise [Error] unless every band is finished and whole
    def result
      raise Error, "#{unfinished}; call wait, and #{RESUME}" unless done?

      work.merge(Enumerator.new { |all| bands.times { all << @folder.read(@plan[:id], _1) } })
    end

    # @return [String]
    def inspect = "#<#{self.class} #{@plan[:task]} #{progress.join("/")} #{folder}>"

    RESUME = "if a worker has died, call enqueue again"
    private_constant :RESUME

    private

    def work = Work.for(@plan, @folder.index_path)
    def unfinished = "#{pending.size} of #{bands} bands are not finished"
    def now = Process.clock_gettime(Process::CLOCK_MONOTONIC)
  end
end
