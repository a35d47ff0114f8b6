"""Words of English and of code that are also names, logins, mailboxes or host names."""

_WORDS = """
a about access account active add admin age ago air al all alpha am an and angle any api app apple
apply april arch archer are arm array art as ash ask assert asset at august auto await back bad
badge baker ball ban band bank bar base bash basic bat batch bay bean bear beat bell best beta big
bill bin bird bit black blank block blue board body bold bond book boot born boss both bottom bound
box boy branch break bridge bright brook brown buffer bug build bus bush but button by byte cache
call camp can candidate canvas car card career careers carry cart case cash cast cat catch cell
chain champion chan chance change char chart chase chat check child chin chip church city class
clean clear clever click client cliff clock close cloud code coder cold column come common config
contact cook cool copy core cost count court cross crow curry cursor daily dash data date dawn day
dean dear debug deep default del delta demo den der design desk desktop dev developer di did die
dim dir do doc dock docs done door dos dot down draft drew drive driver drop du due earl early east
easy echo edge edit el element else email empty end engine enter entry error even event ever
example fair faith fall false fan far fast field file fill final find fine fire first fish fix flag
flash flat flood floor flow fold font foo foot for forest fork form forward foster fox frame frank
free fresh friend from front frost full fun game gang gap gate general get gift git glass go gold
golden good grace grand grant graph gray great green grey grid group guard guest guide guy ha half
hall hand handle happy hard has hash hat have he head header heap heart hello help her here hero
hex hi high hill him hire hit hold home hook hope host hot house how hue hung hunt hunter i ice id
if image in index info input into is it item items jack jar jest job jobs join joy judge jump june
just keen keep key kind king kit knight la lab label lake lamb land lane lang laptop large last
late law lay le lead leaf learn left len less let level li lib life light like limit lin line link
list little live lo load local lock log login long look loop lord lot love low lower luck ma mac
machine made mail main major make man many map march mark marker marks mask master mat match max
may me mean media member menu merge message mid mile miles min mine minor mint miss mock mod mode
model money moon more morning most mount move much must my name near need nest net new news next
nice nick night no noble node noon north not note notes now null number oak object of off office ok
old on once one only open or order other our out over own pace pack page pages pan panel parent
park parser part pass past pat patch path pay peak peer pen penny person pick pin ping pipe place
plain plan play plus point poll pool pop port porter post power press price prince print private
prod profile project prompt public pull push put queen query quest quick race rain raise ram ran
rand random range rank rate raw ray re reach react read reader ready real red reed remote render
reply report rest result return review rice rich rider right ring rise river road rob rock rod role
roll room root rose round route row ruby rule run runner rush rust safe sage salt same sample sand
save say scale scope score sea search season second see seed select self send server service
session set settings shade shape share shared sharp she sheet shell shield shift ship shop short
show side sign silver simple sin since sing single site six size skip sky slate slow small smart
snow so soft some son song soon sort source south space span spark speed spell split spring square
src stable stack staff stage stamp stand star stark start state static status stay steel step still
stock stone stop store storm story stream street strict string strong style such sue sum summer sun
super support sure swift switch sync system tab table tag tail take talent talk tall tan task team
tell temp temple ten term test tester tests text than that the them then there this time tip title
to today token too tool top total touch tower town trace track train tree trial trim true trust try
turn two type under union unit up upper us use user users val value van var very via view violet
void von wade wait wake walk walker wall want ward warm was watch water wave way we weak web week
weeks well west what when where while white who whole why wide wild will win wind window wing
winter wise wish with wolf won wood word work worker world wrap write year yes yet you young your
zero zip zone
"""
ORDINARY_WORDS = frozenset(_WORDS.split())
