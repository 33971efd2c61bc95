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
AUXILIARIES = (
    BE
    | spelled("""has have had 've 'd hasn't haven't hadn't will 'll won't would wouldn't can can't cannot
    could couldn't should shouldn't must mustn't shall may might do does did don't doesn't didn't let's get gets got""")
)
PRONOUNS = spelled("we i you it they he she")
ARTICLES = spelled("the a an our")
PREPOSITIONS = spelled("""about above across after against along around as at before behind below beside between beyond
    by down during for from in inside into of off on onto out outside over per than through throughout to toward
    towards under until up upon using via with within without""")
JOINERS = spelled("and but or so then whereas")
NEGATIONS = spelled("not never no nobody cannot neither nor") | {one for one in AUXILIARIES if "n't" in one}
ADVERBS = spelled("""now also still only just always already again anymore ever too very quite rather really currently
    actually today yesterday tonight tomorrow here there back away instead longer henceforth nowadays forward onwards
    apparently unfortunately finally usually typically recently initially originally enough directly previously
    please yet even roughly approximately exactly well once else fyi btw ok okay yes officially formerly""")
_OTHERS = spelled("""its their my your his her all each every any some both another such this that these those everyone
    everybody somebody someone what when where while how why whether if unless whom them us me him itself much many
    most other same far because since which who whose although though following given due thanks according despite
    s t d ll m re ve don doesn didn isn aren wasn won etc e g ie eg vs pre de""")
FUNCTION_WORDS = AUXILIARIES | PRONOUNS | ARTICLES | PREPOSITIONS | JOINERS | NEGATIONS | ADVERBS | _OTHERS

_IRREGULAR = """ran:run took:take taken:take went:go gone:go kept:keep wrote:write written:write built:build sent:send
    made:make chose:choose chosen:choose held:hold gave:give given:give found:find broke:break broken:break paid:pay
    spent:spend led:lead began:begin grew:grow grown:grow came:come became:become told:tell said:say saw:see seen:see
    left:leave lost:lose brought:bring froze:freeze frozen:freeze shrank:shrink threw:throw known:know done:do
    shown:show hidden:hide rewrote:rewrite rewritten:rewrite rebuilt:rebuild drawn:draw hung:hang fell:fall rose:rise
    caught:catch undid:undo torn:tear sold:sell stuck:stick"""
IRREGULAR_PAST = dict(pair.split(":") for pair in _IRREGULAR.split())
UNSTEMMED = spelled("production staging lasts handed setting news windows ios pricing provider manager")

# Words that mean the same. Near-synonyms belong in the thesaurus. An underscore joins the words of a phrase.
SYNONYMS = """timeout:time_out oncall:on_call database:db config:configuration:configure repository:repo
    directory:folder:dir documentation:docs:doc environment:env prod:production dev:development
    authentication:auth:authenticate login:log_in:sign_in:signin signup:sign_up certificate:cert kubernetes:k8s
    postgres:postgresql:pg javascript:js typescript:ts application:app dependency:deps:dep library:lib request:req
    message:msg deploy:deployment:rollout:roll_out backup:back_up rollback:roll_back cleanup:clean_up
    format:formatter lint:linter handover:hand_over:handoff shutdown:shut_down teardown:tear_down startup:start_up
    failover:fail_over recover:recovery analyse:analyze:analysis flaky:flake:flakiness pr:pull_request
    frontend:front_end backend:back_end id:identifier admin:administrator parameter:param specification:spec
    sync:synchronise:synchronize async:asynchronous initialise:initialize:init organisation:organization:org
    licence:license colour:color store:storage approve:approval:approver local:locally ci:continuous_integration
    cutoff:cut_off delete:remove begin:start:kick_off limit:cap:maximum:max:ceiling:at_most:no_more minimum:min:at_least
    retain:retention:keep expire:expiry:expiration:ttl:lifetime:lifespan:valid:lasts interval:frequency:cadence
    own:owner:ownership:maintain:maintainer:responsible:in_charge:take_over:look_after:inherit:belong:handed:dri
    provider:vendor:supplier require:mandatory"""

CHANGE_VERBS = """changed moved switched migrated replaced swapped raised lowered increased decreased reduced bumped
    cut extended shortened doubled halved upgraded downgraded updated renamed relocated rescheduled tightened relaxed
    grew dropped lifted reassigned reverted adjusted scaled resized widened trimmed ported shifted postponed"""
