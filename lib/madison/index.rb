# frozen_string_literal: true

require "madison/error"

# Its parts reopen the class, which would otherwise set off its autoload while this file is being loaded.
module Madison
  class Index; end # rubocop:disable Lint/EmptyClass
end

require "madison/index/layout"
require "madison/index/listing"
require "madison/index/storage"
require "madison/options"

module Madison
  # Records that an application searches for similar ones. They can be added, replaced and deleted while other threads
  # search, and kept in a file. Results are exact, and ties go to the record that was added first.
  #
  # @example
  #   index = Madison::Index.new(fields: { name: 3, city: 1 })
  #   index.add("c1", { name: "Acme Plumbing", city: "Leeds" })
  #   index.search({ name: "acme plumbng" }, k: 5, where: { city: "Leeds" }) # => [["c1", 0.6...]]
  #   index.save("customers.madison")
  #
  # @!macro [new] index_options
  #   @param where [Hash, nil] only the records with these values take part
  #   @option options [:native, :cuda] :engine (the quicker for the size of the job)
  #   @option options [:all, Array<Integer>] :devices (the current one) the GPUs that share the work
  #   @option options [Range<Integer>] :rows (all) the places, in the order of {#ids}, of the records to answer for
  #   @option options [Integer] :memory the budget in bytes, for the device and for results in flight
  class Index
    class << self
      # Maps a file, so that the processes which load it share its memory.
      #
      # @param path [String, Pathname]
      # @param tokens [#call, nil] the callable that the index was made with, if any
      # @return [Index]
      # @raise [Error] if the file is damaged, is cut short, is not an index, or is from a newer version
      def load(path, tokens: nil)
        snapshot, stamp = Storage.read(File.path(path))
        allocate.tap { _1.__send__(:start, snapshot, tokens, stamp) }
      end

      # Loads an index, yields it and saves it, while every other update of that file waits. Nothing is saved if the
      # block raises, is left early or changes nothing.
      #
      # @param path [String, Pathname] a file that {#save} has made
      # @param tokens [#call, nil] as for {load}
      # @yieldparam index [Index]
      # @return [Index] as it was saved
      def update(path, tokens: nil, &block)
        raise ArgumentError, "Index.update needs a block that changes the index" unless block

        path = File.expand_path(path)
        Storage.locked(path) { load(path, tokens:).tap { _1.__send__(:save_changes, path, &block) } }
      end
    end

    # Makes an empty index: of Strings, of Hashes if it has `fields`, or of vectors if it has `dimensions`.
    #
    # @param fields [Hash{Symbol => Numeric}, Array<Symbol>, nil] each field's weight; one of 0 is only filtered by
    # @param tokens [:names, :words, :trigrams, #call] a callable is given a text, and returns its tokens
    # @param dimensions [Integer, nil] the length of each vector
    def initialize(fields: nil, tokens: :names, dimensions: nil)
      start(Layout.empty_snapshot(tokens, fields, dimensions), tokens, nil)
    end

    # @return [Hash{Symbol => Float}, nil] each field's weight
    def fields = @layout.fields

    # @return [Integer, nil] the length of each vector
    def dimensions = @layout.dimensions

    # @return [Symbol, #call, nil] how texts are cut; nil if the index was loaded without its callable
    def tokens = @layout.tokens

    # @return [Integer] the number of records
    def size = @snapshot.size
    alias length size

    # @return [Boolean] whether there are no records
    def empty? = size.zero?

    # @param id [String, Integer]
    # @return [Boolean] whether there is a record with this id
    def include?(id) = @snapshot.has?(id)

    # @return [Array<String, Integer>] in the order in which they were first added
    def ids = @snapshot.ids

    # @param id [String, Integer]
    # @return [String, Hash, Array<Float>, nil] the record as it is kept, with each field's value as a String
    def [](id) = @snapshot.get(id)&.then { @layout.unpack(*_1) }

    # Adds a record, in place of any that has its id.
    #
    # @param id [String, Integer] `1` and `"1"` are different ids
    # @param record [String, Hash, Array<Numeric>] with both fields and dimensions, a Hash that has `vector:`
    # @return [self]
    def add(id, record) = put([id], [record])

    # Adds many records, far sooner than {#add} would. If one is refused, none is added.
    #
    # @param records [Hash, Enumerable<Array(Object, Object)>] ids and their records
    # @return [self]
    def add_all(records)
      raise TypeError, "expected a Hash of id to record, not #{records.class}" unless records.is_a?(Enumerable)
      return put(records.keys, records.values) if records.is_a?(Hash)

      pairs = records.to_a
      odd = pairs.index { !(_1.is_a?(Array) && _1.size == 2) }
      raise TypeError, "item #{odd} is not an [id, record] pair; give a Hash of id to record" if odd

      put(pairs.map(&:first), pairs.map(&:last))
    end

    # @param id [String, Integer]
    # @return [Boolean] whether there was such a record
    def delete(id) = change { _1.has?(id) ? _1.without(id) : nil }

    # Takes token weights from the records now present, after which results equal those of a fresh index. It happens
    # by itself once the changes come to a quarter of the records.
    #
    # @return [self]
    def refit = tap { change(&:refit) }

    # The records most like one record: positive scores only, best first.
    #
    # @param record [String, Hash, Array<Numeric>] it may leave fields out
    # @param k [Integer] the most matches
    # @param min_score [Numeric, nil] leaves out lower scores
    # @param where [Hash, nil] the value that a field must have, or an Array of those that will do
    # @param values [Hash] the record, if it is written without braces
    # @return [Array<Array(Object, Float)>] ids and scores
    def search(record = nil, k: 10, min_score: nil, where: nil, **values)
      raise ArgumentError, "unknown keyword: #{values.keys.first.inspect}" unless record.nil? || values.empty?

      record = values unless values.empty?
      k = Options.integer(:k, k, 0)
      @snapshot.search(query(record), k, Options.optional_min_score(min_score), @layout.filter(where))
    end

    # Why a record matches one in the index: each shared token's part of the score, the largest first.
    #
    # @param record [String, Hash]
    # @param id [String, Integer]
    # @return [Hash{String, Array(Symbol, String) => Float}] by token, or by field and token; the parts sum to the score
    # @raise [KeyError] if there is no such record
    def explain(record, id)
      raise Error, "an index of vectors has no tokens to explain a score by" if dimensions

      snapshot = @snapshot
      raise KeyError.new("no record has the id #{id.inspect}", receiver: self, key: id) unless snapshot.has?(id)

      parts = snapshot.explain(query(record), id).sort_by { |field, token, part| [-part, field, token] }
      parts.to_h { |field, token, part| [@layout.token_key(field, token), part] }
    end

    # Each record's best matches.
    #
    # @param other [Index, nil] the records to search, under their own weights; without it, this index's others
    # @param k [Integer] the most matches for a record
    # @param min_score [Numeric, nil] leaves out lower scores
    # @macro index_options
    # @yieldparam done [Integer] records finished
    # @yieldparam total [Integer]
    # @return [Neighbors]
    def top_k(other = nil, k: 10, min_score: nil, where: nil, **options, &progress)
      k = Options.integer(:k, k, 0)
      listing = listing(where, other)
      listing.neighbors(listing.search(min_score: Options.optional_min_score(min_score), **options).top_k(k, progress))
    end

    # Each pair of records that scores at least `min_score`, found a band at a time.
    #
    # @param other [Index, nil] the records to search; without it, this index's later ones
    # @param min_score [Numeric]
    # @param progress [#call, nil] given the records finished and their total
    # @macro index_options
    # @yieldparam pair [Array(Object, Object, Float)] two ids and their score
    # @return [self, Enumerator]
    def pairs(other = nil, min_score:, where: nil, progress: nil, **options, &block)
      listing = listing(where, other)
      pairs = listing.pairs(listing.search(min_score: Options.min_score(min_score), **options).pairs(progress, self))
      block ? pairs.each(&block) : pairs
    end

    # The sets of two or more records that {#pairs} connects, directly or through others.
    #
    # @param min_score [Numeric]
    # @macro index_options
    # @yieldparam done [Integer] records finished
    # @yieldparam total [Integer]
    # @return [Array<Array<String, Integer>>] ids
    def groups(min_score:, where: nil, **options, &progress)
      listing = listing(where)
      listing.groups(listing.search(min_score: Options.min_score(min_score), **options).groups(progress))
    end

    # Writes the index to one file. Whatever goes wrong, the file is either this index or what it was before.
    #
    # @param path [String, Pathname]
    # @return [self]
    def save(path) = tap { @memo[:stamp] = Storage.write(@snapshot, File.path(path)) }

    # @return [Boolean] whether the file that this was last loaded from or saved to has since been replaced
    def stale? = @memo[:stamp]&.stale? || false

    # @return [String]
    def inspect
      facts = { size:, fields: fields&.keys&.join(","), dimensions: }.compact
      "#<#{self.class} #{facts.map { _1.join("=") }.join(" ")}>"
    end

    protected

    attr_reader :snapshot

    private

    def start(snapshot, tokens, stamp)
      @snapshot = snapshot
      @layout = Layout.new(snapshot, tokens)
      @writing = Mutex.new
      @memo = { stamp: }
    end

    def initialize_copy(_original)
      @writing = Mutex.new
      @memo = @memo.dup
    end

    def query(record) = @layout.pack([record]) { "the query" }

    def put(ids, records)
      packed = @layout.pack(records) { "record #{ids[_1].inspect}" }
      tap { change { |snapshot| snapshot.with(ids, packed) unless ids.empty? } }
    end

    # The block gives the next snapshot, or nil. Searches take no lock: each uses the snapshot that it began with.
    def change
      raise FrozenError.new("can't modify frozen #{self.class}", receiver: self) if frozen?

      @writing.synchronize do
        changed = yield(@snapshot) or next false
        @snapshot = changed
        @memo.delete(:listing)
        true
      end
    end

    def save_changes(path)
      before = @snapshot
      yield self
      @memo[:stamp] = Storage.replace(@snapshot, path) unless @snapshot.equal?(before)
    end

    # What a batch is known by, in a form that JSON keeps.
    def identity(where)
      conditions = @layout.filter(where).group_by(&:first).to_h do |place, alike|
        [fields.keys[place], alike.map { |_, texts| texts.map { _1.encode("UTF-8") } }.reduce(:&)]
      end
      { where: conditions, checksum: @snapshot.checksum }
    end

    # The last one is kept, with what the engines have built for it.
    def listing(where, other = nil)
      raise TypeError, "expected a Madison::Index, not #{other.class}" unless other.nil? || other.is_a?(Index)

      filter = @layout.filter(where).map { |place, texts| [place, texts.map(&:dup)] }
      key = other ? [other.snapshot, filter, @snapshot] : [@snapshot, filter]
      known, listing = @memo[:listing]
      known == key ? listing : Listing.new(*key).tap { @memo[:listing] = [key, _1] }
    end
  end
end
