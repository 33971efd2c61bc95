"""Closed classes of English words, as they are spelled."""


def _set(text: str) -> frozenset[str]:
    return frozenset(text.split())


BE = _set("is are was were be been being am 's 're 'm isn't aren't wasn't weren't")
AUXILIARIES = BE | _set(
    """has have had 've 'd hasn't haven't hadn't will 'll won't would wouldn't can can't cannot could couldn't
    should shouldn't must mustn't shall may might do does did don't doesn't didn't let's get gets got"""
)
PAST_AUXILIARIES = _set("was were wasn't weren't had hadn't did didn't")
PRONOUNS = _set("we i you it they he she this that these those everyone everybody nobody somebody someone")
DETERMINERS = _set("the a an our its their my your his her all each every any some both no another such")
PREPOSITIONS = _set(
    """about above across against along around as at before behind below beside between beyond by down during
    for from in inside into of off on onto out outside over per than through throughout to toward towards under
    until up upon using via with within without after"""
)
# These open a clause that gives a reason or a circumstance, and claims nothing itself.
ASIDES = _set(
    "because since so which who whose where while although though following given due thanks according despite"
)
JOINERS = _set("and but or then whereas")
NEGATIONS = _set("not never no nobody cannot neither nor")
ADVERBS = _set(
    """now also still only just always already again anymore ever too very quite rather really currently actually
    today yesterday tonight tomorrow here there back away instead longer henceforth nowadays forward onwards
    apparently unfortunately finally usually typically recently initially originally enough
    please yet even about roughly approximately exactly well once else fyi btw note ok okay yes officially
    what when how why whether if unless whom them us me him itself much many most other same far"""
)
FUNCTION_WORDS = (
    AUXILIARIES | PRONOUNS | DETERMINERS | PREPOSITIONS | ASIDES | JOINERS | NEGATIONS | ADVERBS
) | _set("s t d ll m re ve don doesn didn isn aren wasn won etc e g ie eg vs pre de")

IRREGULAR_PAST = dict(
    pair.split(":")
    for pair in """ran:run took:take taken:take went:go gone:go kept:keep wrote:write written:write built:build
    sent:send made:make chose:choose chosen:choose held:hold gave:give given:give found:find broke:break
    broken:break paid:pay spent:spend led:lead began:begin begun:begin grew:grow grown:grow came:come
    became:become told:tell said:say saw:see seen:see left:leave lost:lose brought:bring bought:buy sat:sit
    stood:stand froze:freeze frozen:freeze shrank:shrink shrunk:shrink threw:throw thrown:throw knew:know
    known:know done:do shown:show hid:hide hidden:hide rewrote:rewrite rewritten:rewrite rebuilt:rebuild
    drawn:draw driven:drive hung:hang met:meet fell:fall rose:rise caught:catch undid:undo torn:tear
    tore:tear spun:spin bound:bind fed:feed sold:sell stuck:stick swept:sweep overridden:override""".split()  # noqa: SIM905
)
UNCHANGING_PAST = _set("set cut put split shut read hit let run")

# Verbs that fit almost any statement, so that two statements with different ones may say the same.
VAGUE_VERBS = """be have do get go run use set cover sit stand live happen come stay allow give make put work take
    need want try see look know think find tell say show mean seem become remain reach hold occur land fall
    handle manage let accept decide agree settle choose adopt standardise standardize opt stick prefer carry
    continue finish help exist apply locate define provide offer get perform reside schedule turn"""
CHANGE_VERBS = """change move switch migrate replace swap raise lower increase decrease reduce bump cut extend shorten
    lengthen double halve upgrade downgrade update rename relocate reschedule revise tighten relax loosen shrink
    grow drop lift push transfer hand reassign revert correct adjust scale resize widen trim rewrite port shift
    supersede bring slash boost expand knock dial"""
# One subject can stand in these relations to many things at once.
MANY_VALUED_VERBS = """depend support include contain call need require import expose emit publish consume subscribe
    talk integrate accept offer provide add read write connect block ban forbid allow know speak attend review
    test check affect touch trigger feed rely ship sell fix mention like load"""
OTHER_VERBS = """listen expire last retain keep store serve host own maintain lead cost charge pay bill send deliver
    report track log build deploy release start begin end stop close open cap limit throttle retry poll refresh
    rotate renew encrypt hash sign issue generate render compile parse cache queue route point default target
    return fail pass crash time wait load save fetch sync back restart reboot delete remove purge create enable
    disable power process approve merge indent format name meet validate verify scan monitor alert page flush
    terminate authenticate install pin skip avoid ask query confirm measure compress batch split write cancel
    scrap abandon shelve retire kick fire execute bind resolve average total peak handle answer inherit configure"""

# Nouns that class a thing without telling it from its neighbours.
LIGHT_NOUNS = """service system tool tooling thing stuff way team people tier plan account app application project
    repository code value amount number count size time length duration period day setting default current
    new old previous existing entire whole total overall official standard main general actual real proper
    file level type kind part side point step use usage detail info information question answer decision fact
    week month year long big large often live platform solution option effective immediately window everything
    anything something nothing one first last next right good sure change update status record approach
    couple few several lot second minute hour morning afternoon evening sprint"""
MEASURES = "size time length duration period number count amount level window value setting"
CLASSIFIERS = "service system tool application team platform"
# Nouns that name a property which has one value at a time.
ATTRIBUTES = """limit minimum retain expire timeout own oncall cost interval port version provider rate threshold budget
    region branch format language framework manager runner strategy policy mode engine address url host contact
    lead deadline schedule algorithm protocol encoding timezone currency license name prefix location path
    directory channel capacity concurrency delay target objective sla slo temperature"""

# These too have one value, but are too common or too vague to say which property is meant.
SLOTS = "color theme font style scheme method level default environment status state priority day tool editor codename"
# A statement about one member of such a set says nothing of the others.
QUALIFIERS = """prod staging dev local sandbox qa preview canary demo ios android windows linux macos web mobile desktop
    inbound outbound internal external public private primary secondary free paid premium enterprise pro trial
    weekday weekend minimum soft hard idle read admin guest anonymous legacy"""
# Light words, except that two of one set tell two things apart.
CONTRASTS = (
    "first:second:last:next old:new old:current previous:next main:other hourly:daily:weekly:monthly:yearly"
)
OPPOSITES = """enable:disable allow:forbid allow:ban allow:block allow:prohibit require:optional public:private
    manual:automatic include:exclude open:close accept:reject safe:unsafe support:unsupported"""
# Other adverbs say nothing of what a sentence is about.
TELLING_ADVERBS = _set(
    """locally nightly manually automatically internally externally serially sequentially concurrently globally
    synchronously asynchronously periodically simultaneously repeatedly incrementally recursively"""
)
UNSTEMMED = "production staging lasts setting news windows ios pricing provider manager"
