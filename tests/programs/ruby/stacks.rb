# Parks a thread in each kind of frame, and writes Ruby's own view of them to expected.json.
require 'json'
require 'monitor'

def park = sleep

module Shop
  module Priced
    def price = [1].each { [2].map { park } }
    def self.audit = Object.new.extend(Priced).price
  end

  class Cart
    include Priced
    def self.open = new
    def initialize = price
    def +(other) = other.sort_by { Priced.audit }

    def rescuing
      raise 'secret-message'
    rescue StandardError
      secret = 'secret-value'
      park
      secret
    end

    def evaluating
      [1].each do
        raise 'secret-message'
      rescue StandardError
        eval '[2].each { eval "instance_eval %q(park)" }', binding, 'template.erb'
      end
    end

    define_method(:defined) { park }
    def method_missing(*) = send(:größe)
    def größe = park
  end
end

# Long enough for the second and third blocks of the table of lines.
eval "def long(n)\n#{"n += 1\n" * 200}park\nn # secret-source\nend", binding, 'long.rb', 1

def down(depth) = depth.zero? ? park : down(depth - 1)

# Enough calls for YJIT, before the one that stays.
def hot(stay) = stay ? park : nil
def warm(stay) = [stay].each { |item| hot(item) }
200.times { warm(false) }

cart = Shop::Cart.allocate
mutex = Mutex.new
monitor = Monitor.new
WORK = {
  methods: -> { Shop::Cart.open },
  through_c: -> { cart + [1, 2] },
  rescuing: -> { cart.rescuing },
  evaluating: -> { cart.evaluating },
  evaluating_at_top: -> { eval 'park', TOPLEVEL_BINDING },
  defined: -> { cart.defined },
  missing: -> { cart.absent },
  anonymous: -> { Class.new { def run = park }.new.run },
  long: -> { long(0) },
  deep: -> { down(300) },
  compiled: -> { warm(true) },
  fiber: -> { Fiber.new { down(1) }.resume },
  enumerator: -> { Enumerator.new { down(1) }.next },
  owner: -> { mutex.synchronize { park } },
  waiter: -> { mutex.lock },
  monitor_owner: -> { monitor.synchronize { park } },
  monitor_waiter: -> { monitor.enter }
}.freeze

threads = WORK.map do |name, work|
  thread = Thread.new { work.call }
  thread.name = name.to_s
  Thread.pass until thread.stop?
  thread
end
File.write('expected.json', JSON.generate(threads.to_h do |thread|
  [thread.name, thread.backtrace_locations.map { |place| [place.label, place.path, place.lineno] }]
end))
puts 'ready'
$stdout.flush
sleep
