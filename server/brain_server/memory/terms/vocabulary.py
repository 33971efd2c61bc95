"""The lists of English words that the rules know, as they are spelled."""

import re


def any_of(phrases: str) -> re.Pattern[str]:
    """A pattern for whole words, from alternatives parted by new lines or by ` | `.

    Either apostrophe fits, and a word is at most 30 letters, so that no pattern is slow on a long run.
    """
    listed = "|".join(re.split(r"\s*\n\s*| \| ", phrases.strip()))
    listed = listed.replace("'", "['’]").replace(r"\w+", r"\w{1,30}").replace(r"\w*", r"\w{0,30}")
    return re.compile(rf"(?<!\w)(?:{listed})(?!\w)", re.IGNORECASE)


def spelled(words: str) -> frozenset[str]:
    return frozenset(words.split())


BE = spelled("is are was were be been being am 's 're 'm isn't aren't wasn't weren't")
AUXILIARIES = BE | spelled(
    """has have had 've 'd hasn't haven't hadn't will 'll won't would wouldn't can can't cannot could couldn't
    should shouldn't must mustn't shall may might do does did don't doesn't didn't let's get gets got"""
)
PRONOUNS = spelled("we i you it they he she")
DETERMINERS = spelled("the a an our its their my your his her all each every any some both no another such")
PREPOSITIONS = spelled(
    """about above across after against along around as at before behind below beside between beyond by down
    during for from in inside into of off on onto out outside over per than through throughout to toward towards
    under until up upon using via with within without"""
)
# These open a clause that gives a reason or a source, and claims nothing itself.
REASONS = spelled(
    "because since which who whose although though following given due thanks according despite"
)
JOINERS = spelled("and but or so then whereas")
NEGATIONS = spelled("not never no nobody cannot neither nor")
ADVERBS = spelled(
    """now also still only just always already again anymore ever too very quite rather really currently actually
    today yesterday tonight tomorrow here there back away instead longer henceforth nowadays forward onwards
    apparently unfortunately finally usually typically recently initially originally enough directly previously
    please yet even roughly approximately exactly well once else fyi btw ok okay yes officially formerly"""
)
FUNCTION_WORDS = (
    AUXILIARIES | PRONOUNS | DETERMINERS | PREPOSITIONS | REASONS | JOINERS | NEGATIONS | ADVERBS
) | spelled(
    """this that these those everyone everybody somebody someone what when where while how why whether if unless
    whom them us me him itself much many most other same far
    s t d ll m re ve don doesn didn isn aren wasn won etc e g ie eg vs pre de"""
)

IRREGULAR_PAST = dict(
    pair.split(":")
    for pair in spelled(
        """ran:run took:take taken:take went:go gone:go kept:keep wrote:write written:write built:build sent:send
        made:make chose:choose chosen:choose held:hold gave:give given:give found:find broke:break broken:break
        paid:pay spent:spend led:lead began:begin grew:grow grown:grow came:come became:become told:tell said:say
        saw:see seen:see left:leave lost:lose brought:bring froze:freeze frozen:freeze shrank:shrink threw:throw
        known:know done:do shown:show hidden:hide rewrote:rewrite rewritten:rewrite rebuilt:rebuild drawn:draw
        hung:hang fell:fall rose:rise caught:catch undid:undo torn:tear sold:sell stuck:stick"""
    )
)
UNCHANGING_PAST = spelled("set cut put split shut read hit let run")
UNSTEMMED = spelled("production staging lasts setting news windows ios pricing provider manager")

# Ways to spell one word. An underscore joins the words of a phrase.
SPELLINGS = """timeout:time_out oncall:on_call database:db config:configuration:configure repository:repo
    directory:folder:dir documentation:docs:doc environment:env prod:production dev:development
    authentication:auth:authenticate login:log_in:sign_in:signin signup:sign_up certificate:cert kubernetes:k8s
    postgres:postgresql:pg javascript:js typescript:ts application:app dependency:deps:dep library:lib request:req
    message:msg deploy:deployment:rollout:roll_out backup:back_up rollback:roll_back cleanup:clean_up
    format:formatter lint:linter handover:hand_over:handoff shutdown:shut_down teardown:tear_down startup:start_up
    failover:fail_over recover:recovery analyse:analyze:analysis flaky:flake:flakiness pr:pull_request
    frontend:front_end backend:back_end id:identifier admin:administrator parameter:param specification:spec
    sync:synchronise:synchronize async:asynchronous initialise:initialize:init organisation:organization:org
    licence:license colour:color store:storage approve:approval:approver local:locally ci:continuous_integration
    maximum:max:at_most minimum:min:at_least retain:retention expire:expiry:expiration own:owner:ownership
    cutoff:cut_off delete:remove begin:start:kick_off"""
# Words that may name one property. They are taken to do so only in a text that says that something changed.
SYNONYMS = """limit:cap:maximum:ceiling minimum:floor retain:keep expire:ttl:lifetime:lifespan:valid:lasts
    own:maintain:maintainer:responsible:in_charge:take_over:step_in:look_after:inherit:belong:dri cost:price
    interval:frequency:cadence provider:vendor:supplier require:mandatory"""

# Verbs that fit almost any statement, so that two statements with different ones may say the same.
VAGUE_VERBS = """be have do get go run use set cover sit stand live happen come stay allow give make put work take
    need want try see look know think find tell say show mean seem become remain reach hold occur land fall
    handle manage let accept decide agree settle choose pick adopt standardise standardize opt stick prefer carry
    continue finish help exist apply locate define provide offer perform reside schedule turn"""
CHANGE_VERBS = """change move switch migrate replace swap raise lower increase decrease reduce bump cut extend shorten
    lengthen double halve upgrade downgrade update rename relocate reschedule revise tighten relax loosen shrink
    grow drop lift push transfer hand reassign revert correct adjust scale resize widen trim rewrite port shift
    supersede bring slash boost expand postpone"""
# One subject can stand in these relations to many things at once, even after "now".
MANY_VALUED_VERBS = """depend support include contain call need require import expose emit publish consume subscribe
    talk integrate accept offer provide add read connect block ban forbid allow know speak attend review test check
    affect touch trigger feed rely sell fix mention like load show return work fail reproduce cover enable open"""
# These say where a thing is or what does it, which is what "we moved it to X" speaks of.
PLACING_VERBS = """store host retain serve deploy send deliver route track report power process ship push listen
    begin end execute base generate render"""
OTHER_VERBS = """expire last own lead cost charge pay bill log build release stop close limit throttle retry poll
    refresh rotate renew encrypt hash sign issue compile parse cache queue point default target pass crash time
    wait save fetch sync restart reboot delete purge create disable approve merge format name meet validate verify
    scan monitor alert page flush install pin skip avoid ask query confirm compress batch split write cancel fire"""

# Nouns that name a property which has one value at a time.
ATTRIBUTES = """limit minimum retain expire timeout own oncall cost interval port version provider rate threshold budget
    quota region branch format language framework manager runner strategy policy mode engine address url host
    contact lead deadline schedule algorithm protocol encoding timezone currency licence name prefix location path
    directory channel capacity concurrency delay target objective sla slo temperature colour
    theme font codename status priority"""
# Nouns that are often left out: "the pool size" is "the pool", and "the orders service" is "orders".
MEASURES = "size time length duration period number count amount level window value setting day default long"
CLASSES = "service system tool application team platform tier plan account project repository"
LIGHT_NOUNS = """thing stuff way people code current new old previous existing entire whole total overall official
    standard main general actual real proper file type kind part side point step use usage detail info information
    question answer decision fact week month year big large often live solution option effective immediately
    everything anything something nothing one first last next right good sure change update status record approach
    couple few several lot second minute hour morning afternoon evening sprint note"""
# A statement about one member of such a set says nothing of the others.
QUALIFIERS = """prod staging dev local sandbox qa preview canary demo ios android windows linux macos web mobile desktop
    inbound outbound internal external public private primary secondary free paid premium enterprise pro trial
    weekday weekend minimum soft hard idle read admin guest anonymous legacy"""
OPPOSITES = """enable:disable allow:forbid allow:ban allow:block allow:prohibit require:optional public:private
    manual:automatic include:exclude open:close accept:reject safe:unsafe support:unsupported"""
